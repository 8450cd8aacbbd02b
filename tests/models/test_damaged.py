"""A model that cannot run truly ends the process with one line that names the fault."""

import random
import struct

import gguf
import numpy as np
import pytest

from tests.support.checkpoints import TinyModel, random_weights, write_folder, write_gguf
from tests.support.server import run_sluice


def check_refused(model, cause):
    result = run_sluice("-m", model, "--port", 0)
    assert result.returncode == 1
    (line,) = (result.stdout + result.stderr).splitlines()
    assert cause in line


def overwrite(data, place, layout, value):
    patch = struct.pack(layout, value)
    return data[:place] + patch + data[place + len(patch) :]


def after(data, key):
    """Where a key's value starts: its type, then for an array the elements' type and their count."""
    return data.index(key) + len(key)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a GGUF file"),
        (lambda data: data[:1000], "truncated"),
        (lambda data: data[:-100], "truncated"),
        (lambda data: overwrite(data, 8, "<Q", 2**63), "9223372036854775808 tensors"),
        (lambda data: overwrite(data, after(data, b"ggml.tokens") + 8, "<Q", 2**40), "tokenizer.ggml.tokens"),
        (lambda data: overwrite(data, after(data, b"ggml.token_type") + 4, "<I", 6), "found float32"),
        (lambda data: overwrite(data, after(data, b"eos_token_id") + 4, "<I", 9999), "9999"),
        (
            lambda data: overwrite(data, after(data, b"embedding_length") + 4, "<I", 2**24),
            "token_embd.weight",
        ),
    ],
)
def test_a_damaged_gguf_file_is_refused(tiny_gguf, tmp_path, damage, cause):
    (tmp_path / "damaged.gguf").write_bytes(damage(tiny_gguf.read_bytes()))
    check_refused(tmp_path / "damaged.gguf", cause)


def test_an_alignment_of_zero_is_refused(tmp_path):
    check_refused(write_gguf(tmp_path / "model.gguf", metadata={"general.alignment": 0}), "alignment is 0")


def test_an_unsupported_format_is_refused_with_its_tensor(tmp_path):
    def as_doubles(_, values):
        return values.astype("float64"), gguf.GGMLQuantizationType.F64

    check_refused(write_gguf(tmp_path / "model.gguf", dtype=as_doubles), '"token_embd.weight" has type F64')


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_truncated_file_in_a_folder_is_refused(tmp_path, file):
    path = write_folder(tmp_path) / file
    path.write_bytes(path.read_bytes()[:-20])
    check_refused(tmp_path, file)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("model.layers.0.mlp.up_proj.weight", None),
        ("model.layers.0.mlp.up_proj.weight", (64, 96)),
        ("model.layers.0.self_attn.q_proj.bias", (63,)),
        ("model.layers.0.self_attn.q_norm.weight", (16,)),
        ("model.norm.bias", (64,)),
        ("score.weight", (2, 64)),
    ],
)
def test_a_missing_misshapen_or_unused_tensor_is_refused(tmp_path, name, shape):
    weights = {key: values for key, values in random_weights(TinyModel()).items() if key != name}
    if shape:
        weights[name] = np.ones(shape, np.float32)
    check_refused(write_folder(tmp_path, weights=weights), name)


def test_a_tokenizer_larger_than_the_model_is_refused(tmp_path):
    check_refused(write_folder(tmp_path, TinyModel(vocabulary=260)), "the model has only 260")


def test_a_mutated_header_runs_or_is_refused(tiny_gguf, tmp_path):
    """Through the tokenizer and the model, which the readers' own tests do not reach."""
    whole = tiny_gguf.read_bytes()
    header_bytes = gguf.GGUFReader(tiny_gguf).data_offset
    model, text = tmp_path / "mutated.gguf", tmp_path / "text"
    text.write_text("The gate opens on the hour.")
    outcomes = set()
    for seed in range(100):
        choose = random.Random(seed)
        model.write_bytes(overwrite(whole, choose.randrange(header_bytes), "B", choose.randrange(256)))
        result = run_sluice("perplexity", "-m", model, "-f", text, "-c", 16, "-t", 1)
        assert result.returncode in (0, 1), seed
        assert result.returncode == 0 or result.stderr.count("\n") == 1, (seed, result.stderr)
        outcomes.add(result.returncode)
    assert outcomes == {0, 1}
