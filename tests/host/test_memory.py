"""How much memory the server takes, and what it does when there is too little."""

import dataclasses
import random
import re
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.benchmarks.random_model import SHAPES, write_random
from tests.support.checkpoints import TinyModel, write_folder
from tests.support.machine import MIB, memory_of, mock_machine
from tests.support.server import Server, run_sluice

WIDE = TinyModel(layers=4, width=1024, mlp_width=4096, heads=8, head_size=64, context=512)


@pytest.fixture(scope="module")
def large_gguf(tmp_path_factory):
    """32 MiB of weights, and 2 KiB of cache for each token."""
    return write_random(tmp_path_factory.mktemp("large") / "large.gguf", WIDE, "Q4_K_M")


def answer(server):
    prompt = list(range(40, 80))
    reply = server.call("/completion", prompt=prompt, n_predict=3, n_probs=20, seed=1, ignore_eos=True)
    return reply["completion_probabilities"]


def left_in_file(server):
    found = re.search(r"(\d+) of \d+ MiB of weights do not fit", server.log)
    return int(found[1]) * MIB if found else 0


def test_a_model_larger_than_memory_gives_the_same_bits(large_gguf, tmp_path):
    with (
        Server("-m", large_gguf) as roomy,
        Server("-m", large_gguf, env=mock_machine(tmp_path, memory=16 * MIB)) as short,
    ):
        assert answer(short) == answer(roomy)
        assert left_in_file(roomy) == 0
        assert (
            large_gguf.stat().st_size - 16 * MIB < left_in_file(short) < large_gguf.stat().st_size - 10 * MIB
        )
        saved = memory_of(roomy.process.pid, "RssAnon") - memory_of(short.process.pid, "RssAnon")
        assert saved > left_in_file(short) - 6 * MIB  # memory comes in huge pages


def test_a_folder_that_is_quantised_as_it_loads_gives_the_same_bits_from_the_file(tmp_path):
    folder = write_folder(tmp_path / "model", TinyModel(tied=True), dtype="BF16")
    flags = ["-m", folder, "--quantize", "q8_0", "-c", 64]
    with Server(*flags) as roomy, Server(*flags, env=mock_machine(tmp_path, memory=50_000)) as short:
        assert "do not fit" in short.log and answer(short) == answer(roomy)


@pytest.mark.parametrize(
    ("mib", "flags", "left", "warning"),
    [
        (64, [], False, ""),
        (64, ["-c", 16384], False, "lower --ctx-size"),
        (64, ["-c", 65536, "--no-mmap"], False, "lower --ctx-size"),
        (24, ["-c", 1024], True, "do not fit beside"),
        (24, ["-c", 65536], True, "lower --ctx-size"),
    ],
)
def test_a_context_pushes_out_no_weights_that_would_all_fit(large_gguf, tmp_path, mib, flags, left, warning):
    with Server("-m", large_gguf, *flags, env=mock_machine(tmp_path, memory=mib * MIB)) as server:
        assert (left_in_file(server) > 0) == left
        assert warning in server.log if warning else "warning" not in server.log


@pytest.mark.parametrize("flags", [["--no-mmap"], ["-lm", "none"], ["--load-mode", "mlock"]])
def test_without_the_mapping_a_model_larger_than_memory_is_refused(large_gguf, tmp_path, flags):
    result = run_sluice("--port", 0, "-m", large_gguf, *flags, env=mock_machine(tmp_path, memory=16 * MIB))
    assert result.returncode == 1 and "16 MiB is free: drop --no-mmap" in result.stderr


@pytest.mark.parametrize(
    ("flags", "locked"), [([], False), (["--mlock", "--no-mmap"], True), (["-lm", "mmap+mlock"], True)]
)
def test_mlock_locks_the_weights(tiny_gguf, flags, locked):
    with Server("-m", tiny_gguf, *flags) as server:
        if "cannot lock" in server.log and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < MIB:
            pytest.skip("this process may lock too little memory")
        share = memory_of(server.process.pid, "VmLck") / tiny_gguf.stat().st_size
        assert share == pytest.approx(int(locked), rel=0.2)


@pytest.mark.parametrize("tied", [True, False])
def test_resident_memory_is_never_200_mb_over_the_file_and_the_cache(tmp_path, tied):
    """The embedding alone is 279 MB, so it may not be resident twice even as it loads."""
    model = write_random(tmp_path / "m.gguf", dataclasses.replace(SHAPES["1B"], layers=1, tied=tied), "Q8_0")
    with Server("-m", model, "-c", 4096) as server, ThreadPoolExecutor(32) as users:
        size = model.stat().st_size
        model.unlink()

        def ask(user):
            body = {"prompt": [user] * 2, "max_tokens": 3, "top_k": 0, "ignore_eos": True}
            scored = {"prompt": list(range(70)), "echo": True, "logprobs": 1}
            server.call("/v1/completions", **(body | scored if user == 16 else body))

        list(users.map(ask, range(32)))
        assert memory_of(server.process.pid, "VmHWM") < size + 200e6


def test_memory_levels_off_below_a_tight_limit_and_the_printed_plan(tmp_path):
    """The 200 turns make 200 MiB of keys and values."""
    limit = 96 * MIB
    shape = TinyModel(layers=8, heads=8, kv_heads=8, head_size=64, context=32768)
    model = write_random(tmp_path / "m.gguf", shape, "Q8_0")
    tokens = random.Random(1)
    with Server("-m", model, env=mock_machine(tmp_path, memory=limit)) as server:
        plan = int(re.search(r"up to (\d+) MiB of KV", server.log)[1]) * MIB
        resident = [memory_of(server.process.pid, "VmRSS")]
        for _ in range(50):
            history = []
            for _ in range(4):
                history += tokens.choices(range(256), k=64)
                server.call("/completion", prompt=history, n_predict=1)
            resident.append(memory_of(server.process.pid, "VmRSS"))
        assert resident[-1] - resident[25] < 4 * MIB
        assert plan / 2 < resident[-1] - resident[0] < plan + 24 * MIB  # the rest is activations
        assert memory_of(server.process.pid, "VmHWM") < limit
