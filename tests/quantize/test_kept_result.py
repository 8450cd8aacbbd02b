"""--quantize makes its matrices once, and no state of its cache changes an answer."""

import os

import pytest

from tests.models.predictions import largest_error, predict
from tests.quantize.files import quantize
from tests.support.adapters import TinyAdapter, write_peft
from tests.support.checkpoints import TinyModel, write_folder, write_gguf
from tests.support.machine import mock_machine
from tests.support.server import Server, run_sluice


@pytest.fixture
def ask(tmp_path):
    """Starts a server, and gives its log and an answer."""

    def run(model, kind="Q4_0", cache=tmp_path / "cache"):
        with Server("-m", model, "--quantize", kind, "-t", 1, env={"HF_ASSETS_CACHE": str(cache)}) as server:
            reply = server.call("/completion", prompt=[5, 6, 7], n_predict=2, n_probs=5, temperature=0)
            return server.log, reply["completion_probabilities"]

    return run


def kept_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("kind", ["Q4_K_M", "iq4_xs"])
def test_the_logits_are_those_of_the_commands_file(tmp_path, kind):
    model = TinyModel("qwen2", width=256)  # its rows are in the same order in both kinds of file
    folder = write_folder(tmp_path / "m", model, dtype="BF16")
    assert predict(folder, "--quantize", kind, lengths=[9]) == predict(quantize(folder, kind), lengths=[9])


def test_a_second_start_reuses_the_result_and_each_type_has_its_own(tmp_path, ask):
    folder = write_folder(tmp_path / "m")
    log, answer = ask(folder)
    assert "quantising" in log
    assert ask(folder, "Q8_0")[1] != answer
    log, again = ask(folder)
    assert "reusing" in log and "quantising" not in log and again == answer
    assert len(kept_files(tmp_path)) == 2


def test_other_weights_of_the_same_size_and_date_replace_the_result(tmp_path, ask):
    file = write_gguf(tmp_path / "m.gguf")
    before = file.stat()
    ask(file)
    write_gguf(file, TinyModel(seed=1))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask(file)[1] == ask(file, cache=tmp_path / "fresh")[1]
    assert len(kept_files(tmp_path)) == 1


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-100], lambda data: flip(data, 9), lambda data: flip(data, -999)],
)
def test_a_damaged_result_is_made_again(tmp_path, ask, damage):
    folder = write_folder(tmp_path / "m")
    _, answer = ask(folder)
    [kept] = kept_files(tmp_path)
    whole = kept.read_bytes()
    kept.write_bytes(damage(whole))
    log, again = ask(folder)
    assert "damaged" in log and again == answer and kept.read_bytes() == whole


def test_it_serves_when_nothing_can_be_kept(tmp_path, ask):
    folder = write_folder(tmp_path / "m")
    log, answer = ask(folder, cache=folder / "config.json")
    assert "cannot be kept" in log and answer == ask(folder)[1]


def test_what_can_be_neither_kept_nor_held_in_memory_is_refused(tmp_path):
    file = write_gguf(tmp_path / "m.gguf")
    env = mock_machine(tmp_path, memory=50_000) | {"HF_ASSETS_CACHE": str(file)}
    result = run_sluice("bench", "-m", file, "--quantize", "q8_0", env=env)
    assert result.returncode == 1 and "50.0 kB of memory is free: set HF_ASSETS_CACHE" in result.stderr


def test_an_adapter_has_its_effect(tmp_path):
    folder = write_folder(tmp_path / "m")
    adapter = ["--lora", write_peft(tmp_path / "lora", TinyAdapter())]
    expected = predict(folder, *adapter, lengths=[9], kept=5)
    assert largest_error(predict(folder, *adapter, "--quantize", "q8_0", lengths=[9]), expected) < 0.1
    assert largest_error(predict(folder, "--quantize", "q8_0", lengths=[9]), expected) > 0.2


def test_a_saved_slot_is_reused_only_under_the_same_rounding(tmp_path):
    # Most of its matrices are Q8_0 under both names, so the main format does not tell them apart.
    folder = write_folder(tmp_path / "m", TinyModel(width=192, mlp_width=256))
    prompt = list(range(40))

    def answer(kind, action):
        with Server("-m", folder, "--quantize", kind, "--slot-save-path", tmp_path / "slots") as server:
            if action == "restore":
                server.call("/slots/0?action=restore", filename="a")
            reply = server.call("/completion", prompt=prompt, n_predict=2, n_probs=5, temperature=0)
            if action == "save":
                server.call("/slots/0?action=save", filename="a")
            assert (reply["timings"]["cache_n"] > 0) == (action == "restore")
            return reply["completion_probabilities"]

    assert answer("Q8_0", "save") == answer("Q8_0", "restore")
    assert answer("Q6_K", "restore") == answer("Q6_K", None)
