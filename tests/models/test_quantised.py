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
    "Q5_0": (SMALL_BLOCKS, [Type.Q5_0]),
    "Q4_K": (LARGE_BLOCKS, [Type.Q4_K]),
    "Q5_K": (LARGE_BLOCKS, [Type.Q5_K]),
    "Q6_K": (replace(LARGE_BLOCKS, tied=True), [Type.Q6_K]),
    "mixed": (LARGE_BLOCKS, [Type.Q6_K, Type.Q5_K, Type.Q4_K, Type.Q8_0, Type.F16, Type.Q5_0, Type.Q4_K]),
}

# Where a block's F16 scales lie, and sizes for them that give weights of mean 0 and a spread near 1.
SCALES = {
    Type.Q4_K: (slice(0, 4), [1 / 260, 7.5 / 260]),
    Type.Q5_K: (slice(0, 4), [1 / 530, 15.5 / 530]),
    Type.Q6_K: (slice(208, 210), [1 / 1370]),
}


def quantise(values, kind):
    """The gguf package cannot make K blocks, but any bytes are a block once its scales are sane."""
    if kind not in SCALES:
        return gguf.quantize(values, kind)
    random = np.random.RandomState(zlib.crc32(values.tobytes()))
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.randint(0, 256, (values.size // block_weights, block_bytes), np.uint8)
    place, sizes = SCALES[kind]
    scales = random.uniform(0.5, 1.5, (len(blocks), 1)) * values.std() * sizes
    blocks[:, place] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(len(values), -1)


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

        def expand(name, _):
            return gguf.dequantize(*stored[name]), Type.F32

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
