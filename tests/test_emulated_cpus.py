"""The one binary serves on older x86-64 CPUs, with the best kernels that each can run."""

import platform
import re
import shutil
import subprocess

import pytest

from tests.support.checkpoints import write_gguf
from tests.support.server import Server

QEMU = "qemu-x86_64"


def qemu_version():
    if not shutil.which(QEMU):
        return ()
    banner = subprocess.check_output([QEMU, "--version"], text=True)
    return tuple(int(part) for part in re.search(r"(\d+)\.(\d+)", banner).groups())


pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or qemu_version() < (7, 2),
    reason="needs an x86-64 build, and qemu-user 7.2 or later, which emulates AVX2",
)


def likeliest_tokens(server):
    reply = server.call("/completion", prompt="The gate is open", n_predict=1, n_probs=8, ignore_eos=True)
    return {entry["id"]: entry["logprob"] for entry in reply["completion_probabilities"][0]["top_logprobs"]}


@pytest.mark.parametrize(("cpu", "kernels"), [("Haswell", "avx2"), ("Nehalem", "reference")])
def test_an_older_cpu_logs_its_kernels_and_answers_as_this_one_does(tmp_path, cpu, kernels):
    arguments = ("-m", write_gguf(tmp_path / "tiny.gguf", dtype="F16"), "-c", 256, "-t", 2)
    with Server(*arguments) as server:
        expected = likeliest_tokens(server)
    with Server(*arguments, emulator=[QEMU, "-cpu", cpu]) as server:
        assert f"CPU, {kernels} kernels" in server.log
        assert likeliest_tokens(server) == pytest.approx(expected, abs=0.005)


def test_kernels_that_the_cpu_lacks_are_refused_by_name(tiny_gguf):
    with Server(
        "-m", tiny_gguf, "--kernels", "avx512", emulator=[QEMU, "-cpu", "Haswell"], wait=False
    ) as server:
        assert server.process.wait(60) > 0
        assert "cannot run 'avx512' kernels; it can run avx2, reference" in server.log
