"""`sluice quantize` loses no file, and says what it will not do."""

import fcntl
import os

import gguf
import pytest

from tests.oracle.cases import REAL_MODEL
from tests.quantize.files import quantize, refusal, types_in
from tests.support.checkpoints import write_gguf
from tests.support.server import Server, run_sluice


@pytest.fixture
def source(tmp_path):
    return write_gguf(tmp_path / "m.gguf", dtype="F16")


def test_a_model_from_the_hub_chats_from_its_file(tmp_path):
    output = tmp_path / "out.gguf"
    result = run_sluice("quantize", "-hf", REAL_MODEL, "-o", output, "--type", "q8_0")
    assert "quantising to Q8_0" in result.stderr and "bits a weight" in result.stdout
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    with Server("-m", output, "-c", 256) as server:
        reply = server.call("/v1/chat/completions", messages=messages, temperature=0, max_tokens=12)
    assert "Paris" in reply["choices"][0]["message"]["content"]


def test_no_name_for_an_input_is_written_to(tmp_path, source):
    before = source.read_bytes()
    os.link(source, tmp_path / "hard.gguf")
    (tmp_path / "soft.gguf").symlink_to(source)
    (tmp_path / "next.gguf.incomplete").symlink_to(source)
    for name in ["m.gguf", "hard.gguf", "soft.gguf", "next.gguf"]:
        assert "own weights" in refusal(source, tmp_path / name, "Q8_0")
    assert source.read_bytes() == before

    first = write_gguf(tmp_path / "split.gguf", tensors_per_file=12)
    assert "own weights" in refusal(first, tmp_path / "split-00002-of-00002.gguf", "Q8_0")


def test_what_a_killed_run_left_is_taken_over_but_not_a_running_ones_file(tmp_path, source):
    expected = quantize(source).read_bytes()
    output = tmp_path / "out.gguf"
    output.write_bytes(b"an older result")
    with (tmp_path / "out.gguf.incomplete").open("wb") as unfinished:
        unfinished.write(b"half a file")
        fcntl.flock(unfinished, fcntl.LOCK_EX)
        assert "another process" in refusal(source, output, "Q8_0")
    assert output.read_bytes() == b"an older result"
    assert run_sluice("quantize", source, output, "Q8_0").returncode == 0
    assert output.read_bytes() == expected and not list(tmp_path.glob("*.incomplete"))


def test_a_quantised_source_needs_leave(tmp_path, source):
    rounded = quantize(source)
    message = refusal(rounded, tmp_path / "out.gguf", "Q4_0")
    assert "already quantised, to Q8_0" in message and "--allow-requantize" in message
    assert types_in(quantize(rounded, "Q4_0", "--allow-requantize"))["blk.0.attn_q.weight"] == "Q4_0"
    again = quantize(rounded, "Q8_0", "--allow-requantize")
    for old, new in zip(gguf.GGUFReader(rounded).tensors, gguf.GGUFReader(again).tensors):
        assert old.data.tobytes() == new.data.tobytes()


@pytest.mark.parametrize("flags", [["--allow-requantize"], ["-t", 1]])
def test_flags_may_come_first_as_for_llama_quantize(tmp_path, source, flags):
    output = tmp_path / "out.gguf"
    assert run_sluice("quantize", *flags, source, output, "Q8_0").returncode == 0
    assert output.read_bytes() == quantize(source).read_bytes()


def test_mistakes_on_the_command_line_are_named(tmp_path, source):
    output = tmp_path / "out.gguf"
    assert "IQ4_XS, found 'Q3_K_M'" in refusal(source, output, "Q3_K_M")
    assert "no type" in refusal(source, output)
    assert "no output" in refusal(source)
    assert "ends in .gguf" in refusal(source, "Q4_K_M", "Q4_K_M")
    assert list(tmp_path.iterdir()) == [source]
