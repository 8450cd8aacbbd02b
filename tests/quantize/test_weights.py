"""The weights that `sluice quantize` writes, as the gguf package expands them."""

import re
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.quantize.files import quantize, refusal, types_in, weights_in
from tests.support.checkpoints import TinyModel, random_weights, write_folder, write_gguf
from tests.support.server import run_sluice

# Only the rows of ffn_down are no multiple of 256.
MODEL = TinyModel(layers=1, width=256, mlp_width=288, heads=4, kv_heads=2, head_size=64)
UP = "model.layers.0.mlp.up_proj.weight"

# The root of the squared error over that of the weights, which llama-quantize gives for normal ones.
LLAMA_QUANTIZE_ERRORS = {
    "F32": 0,
    "Q8_0": 0.0055,
    "Q6_K": 0.0178,
    "Q5_K": 0.0362,
    "Q5_1": 0.0379,
    "Q5_0": 0.0428,
    "Q4_K": 0.0714,
    "Q4_0": 0.0860,
    "IQ4_XS": 0.0769,
    "IQ4_NL": 0.0763,
}
RECIPES = ["Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q4_0", "IQ4_XS"]


def normal_weights(model):
    random = np.random.RandomState(0)
    return {
        name: (random.normal(0, 0.05, values.shape) if values.ndim == 2 else values**0).astype(np.float32)
        for name, values in random_weights(model).items()
    }


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("kind", RECIPES)
def test_every_matrix_is_closer_than_llama_quantizes_and_its_error_is_printed(tmp_path, kind):
    model = replace(MODEL, layers=2)  # the first gets no more bits, and the second does
    source = write_gguf(tmp_path / "source.gguf", model, weights=normal_weights(model))
    result = run_sluice("quantize", "-m", source, "-o", tmp_path / "out.gguf", "--type", kind.lower())
    printed = dict(re.findall(r"^(\S+) +\d+ x \d+ .* ([\d.]+)%$", result.stdout, re.MULTILINE))
    actual, types = weights_in(tmp_path / "out.gguf"), types_in(tmp_path / "out.gguf")
    for name, expected in weights_in(source).items():
        error = relative_error(actual[name], expected)
        assert error <= LLAMA_QUANTIZE_ERRORS[types[name]], name
        if expected.ndim == 2:
            assert float(printed[name]) == pytest.approx(100 * error, abs=0.006)


def test_a_column_whose_input_is_large_gets_a_smaller_error(tmp_path):
    weights = normal_weights(MODEL)
    weights[UP][::16] *= 8
    weights["model.layers.0.self_attn.v_proj.weight"][:64:16] *= 8  # which query heads 0 and 1 share
    actual = weights_in(quantize(write_folder(tmp_path / "m", MODEL, weights=weights), "Q4_0"))
    down = actual["blk.0.ffn_down.weight"] - weights["model.layers.0.mlp.down_proj.weight"]
    output = actual["blk.0.attn_output.weight"] - weights["model.layers.0.self_attn.o_proj.weight"]
    assert down[:, ::16].std() < 0.7 * down[:, 1::16].std()
    assert output[:, 64:128:16].std() < 0.7 * output[:, 128::16].std()


def test_q8_0_is_the_usual_rounding_bit_for_bit(tmp_path):
    source = write_gguf(tmp_path / "source.gguf", MODEL, weights=normal_weights(MODEL))
    usual = write_gguf(tmp_path / "usual.gguf", MODEL, weights=normal_weights(MODEL), dtype="Q8_0")
    np.testing.assert_equal(weights_in(quantize(source)), weights_in(usual))


@pytest.mark.parametrize("kind", RECIPES)
@pytest.mark.parametrize("width", [256, 288])
def test_awkward_rows_come_back_close(tmp_path, kind, width):
    model = replace(MODEL, width=width)
    weights = normal_weights(model)
    rows = weights[UP]
    rows[0], rows[1], rows[2] = 0, 1e-40, 1e-20
    rows[3], rows[4] = 0.37, -0.37
    rows[5], rows[6] = 1 + rows[5], -abs(rows[6])
    rows[7, 5], rows[8, 200] = 300, -300
    rows[9, 32:] = 0
    rows[10] *= 1e5
    rows[11] *= np.logspace(0, -6, width)
    actual = weights_in(quantize(write_folder(tmp_path / "m", model, weights=weights), kind))
    assert not actual["blk.0.ffn_up.weight"][:3].any()
    for row in range(3, 12):
        assert relative_error(actual["blk.0.ffn_up.weight"][row], rows[row]) < 0.12, row


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_K_M"])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_weight_out_of_range_is_refused_and_leaves_no_file(tmp_path, kind, value):
    weights = normal_weights(MODEL)
    weights[UP][7, 7] = value
    source = write_folder(tmp_path / "m", MODEL, weights=weights)
    assert "blk.0.ffn_up.weight" in refusal(source, tmp_path / "out.gguf", kind)
    assert list(tmp_path.iterdir()) == [source]


def test_threads_change_no_byte(tmp_path):
    source = write_folder(tmp_path / "m", MODEL, dtype="BF16")
    assert (
        quantize(source, "Q4_K_M", "-t", 1).read_bytes() == quantize(source, "Q4_K_M", "-t", 3).read_bytes()
    )


# Of token_embd, output and attn_q, and of attn_v and ffn_down by layer, as llama-quantize has them.
@pytest.mark.parametrize(
    ("kind", "changes", "usual", "values", "downs"),
    [
        ("Q4_K_M", {}, "Q4_K Q6_K Q4_K", "Q6_K Q4_K Q4_K Q6_K Q4_K Q4_K Q6_K Q6_K", None),
        ("Q5_K_M", {"tied": True}, "Q6_K - Q5_K", "Q6_K Q5_K Q5_K Q6_K Q5_K Q5_K Q6_K Q6_K", None),
        ("Q4_0", {}, "Q4_0 Q6_K Q4_0", "Q4_0 " * 8, None),
        ("IQ4_XS", {}, "IQ4_XS Q6_K IQ4_XS", "IQ4_XS " * 8, "Q5_K" + " IQ4_XS" * 7),
        ("IQ4_XS", {"kv_heads": 1, "width": 32}, "IQ4_NL Q8_0 IQ4_NL", "Q5_1 " * 8, "Q5_K" + " IQ4_XS" * 7),
        ("Q6_K", {"width": 32}, "Q8_0 Q8_0 Q8_0", "Q8_0 " * 8, "Q6_K " * 8),
    ],
)
def test_each_name_stands_for_its_usual_mix(tmp_path, kind, changes, usual, values, downs):
    model = replace(MODEL, layers=8, mlp_width=256, head_size=8, **changes)
    output = quantize(write_folder(tmp_path / "m", model), kind)
    types = types_in(output)
    assert [
        types.get(f"{name}.weight", "-") for name in ["token_embd", "output", "blk.1.attn_q"]
    ] == usual.split()
    assert [types[f"blk.{layer}.attn_v.weight"] for layer in range(8)] == values.split()
    assert [types[f"blk.{layer}.ffn_down.weight"] for layer in range(8)] == (downs or values).split()
    assert (
        gguf.GGUFReader(output).fields["general.file_type"].contents() == gguf.LlamaFileType[f"MOSTLY_{kind}"]
    )
