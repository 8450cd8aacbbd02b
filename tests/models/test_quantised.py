"""A quantised file behaves as the weights that the gguf package expands it to."""

import functools
import itertools
import zlib
from dataclasses import replace

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.models.predictions import each_kernel_set, largest_error, predict
from tests.support.checkpoints import TinyModel, random_weights, write_folder, write_gguf
from tests.support.random_blocks import dequantize, random_blocks

LENGTHS = [1, 2, 5, 33, 70]
# In nats. Rounding activations to 8 bits moves these sensitive random models by up to 0.12.
TOLERANCE = 0.2

# Rows of an odd number of blocks, and a vocabulary that fills no whole tile.
SMALL_BLOCKS = TinyModel(width=96, mlp_width=160, heads=3, kv_heads=1, head_size=32)
LARGE_BLOCKS = TinyModel(layers=1, width=256, mlp_width=768, heads=4, kv_heads=1, head_size=64)

# A model, and the types that its matrices take in turn.
MIXES = {
    "Q8_0": (SMALL_BLOCKS, [Type.Q8_0]),
    "Q4_0": (SMALL_BLOCKS, [Type.Q4_0]),
    "small blocks": (SMALL_BLOCKS, [Type.Q5_0, Type.Q4_1, Type.Q5_1, Type.IQ4_NL, Type.MXFP4]),
    "Q4_K": (LARGE_BLOCKS, [Type.Q4_K]),
    "Q6_K": (replace(LARGE_BLOCKS, tied=True), [Type.Q6_K]),
    "K": (LARGE_BLOCKS, [Type.Q6_K, Type.Q5_K, Type.Q4_K, Type.Q8_0, Type.F16, Type.Q3_K, Type.Q2_K]),
    "K and IQ": (LARGE_BLOCKS, [Type.Q4_K, Type.Q5_K, Type.IQ4_XS, Type.IQ4_NL, Type.IQ3_S]),
    "codebooks": (
        LARGE_BLOCKS,
        [Type.IQ3_XXS, Type.IQ2_S, Type.IQ2_XS, Type.IQ2_XXS, Type.IQ1_M, Type.IQ1_S],
    ),
    "others": (LARGE_BLOCKS, [Type.NVFP4, Type.TQ1_0, Type.TQ2_0, Type.Q1_0]),
}


def quantise(values, kind):
    """Where the gguf package cannot round to a type, other weights of the same spread will do."""
    if kind in (Type.F16, Type.Q8_0, Type.Q4_0):
        return gguf.quantize(values, kind)
    random = np.random.default_rng(zlib.crc32(values.tobytes()))
    count = values.size // gguf.GGML_QUANT_SIZES[kind][0]
    return random_blocks(kind.name, count, values.std(), random).reshape(len(values), -1)


@pytest.fixture(scope="module")
def quantised(tmp_path_factory):
    """For a mix: its file, and the predictions of the same weights in F32."""

    @functools.cache
    def make(mix):
        model, kinds = MIXES[mix]
        turns = itertools.cycle(kinds)
        stored = {}

        def encode(name, values):
            kind = next(turns)
            stored[name] = quantise(values, kind), kind
            return stored[name]

        def expand(name, values):
            rows, kind = stored[name]
            blocks = rows.view(np.uint8).reshape(-1, gguf.GGML_QUANT_SIZES[kind][1])
            return dequantize(kind.name, blocks).reshape(values.shape), Type.F32

        folder = tmp_path_factory.mktemp(mix)
        file = write_gguf(folder / "quantised.gguf", model, dtype=encode)
        expanded = write_gguf(folder / "expanded.gguf", model, dtype=expand)
        return file, predict(expanded, lengths=LENGTHS, kept=12)

    return make


@each_kernel_set
@pytest.mark.parametrize("mix", MIXES)
def test_each_format_matches_its_expanded_weights(quantised, mix, kernels):
    file, expected = quantised(mix)
    assert largest_error(predict(file, "--kernels", kernels, lengths=LENGTHS), expected) < TOLERANCE


def test_the_tolerance_tells_one_rounding_of_the_weights_from_another(quantised):
    file, _ = quantised("Q4_0")
    _, expected = quantised("Q8_0")
    assert largest_error(predict(file, lengths=LENGTHS), expected) > 2 * TOLERANCE


def test_a_scale_beside_a_matrix_multiplies_it(tmp_path):
    model = replace(SMALL_BLOCKS, model_type="qwen2")  # its biases must not be scaled
    weights = dict(random_weights(model))
    plain = write_gguf(tmp_path / "plain.gguf", model, weights=weights)
    for number, name in enumerate([name for name in weights if name.endswith("proj.weight")]):
        scale = np.array([2.0 ** (number % 5 - 2)], np.float32)
        weights[name] = weights[name] / scale
        weights[name.replace(".weight", ".scale")] = scale
        weights[name.replace(".weight", ".input_scale")] = 3 * scale
    scaled = write_gguf(tmp_path / "scaled.gguf", model, weights=weights)
    assert predict(scaled, lengths=LENGTHS) == predict(plain, lengths=LENGTHS)


@each_kernel_set
@pytest.mark.parametrize("write", [write_folder, write_gguf])
def test_quantising_on_load_equals_a_q8_0_file(tmp_path, write, kernels):
    model = replace(SMALL_BLOCKS, model_type="qwen2")  # its rows are in the same order in both kinds of file
    random = np.random.RandomState(1)
    weights = {
        name: (values * random.uniform(0.5, 1.5, values.shape)).astype(np.float32)
        for name, values in random_weights(model).items()
    }
    source = write(tmp_path / "source", model, weights=weights)
    file = write_gguf(tmp_path / "q8_0.gguf", model, weights=weights, dtype="Q8_0")

    actual = predict(source, "--kernels", kernels, "--quantize", "q8_0", lengths=LENGTHS)
    assert actual == predict(file, "--kernels", kernels, lengths=LENGTHS)


def test_quantising_on_load_leaves_rows_that_are_no_whole_blocks(tmp_path):
    folder = write_folder(tmp_path, TinyModel(width=48, mlp_width=80, heads=3, kv_heads=1))
    assert predict(folder, "--quantize", "q8_0", lengths=LENGTHS) == predict(folder, lengths=LENGTHS)
