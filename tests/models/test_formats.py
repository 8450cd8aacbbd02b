"""Every format's blocks give exactly the weights that the gguf package gives, also after packing."""

import subprocess
import sys

import gguf
import numpy as np
import pytest

from tests.support.random_blocks import QUANTISED, TYPES, dequantize
from tests.support.server import ROOT

ROWS, COLUMNS = 75, 4096  # enough to meet every entry of the largest codebook


@pytest.mark.parametrize("name", QUANTISED)
def test_random_bytes_unpack_exactly(name):
    _, block_weights, block_bytes = TYPES[name]
    blocks = np.random.default_rng(1).integers(
        0, 256, (ROWS * COLUMNS // block_weights, block_bytes), np.uint8
    )
    with np.errstate(all="ignore"):
        blocks[~np.isfinite(dequantize(name, blocks)).all(axis=1)] = 0
    expected = dequantize(name, blocks).ravel()
    assert np.count_nonzero(expected) > expected.size / 2

    command = [ROOT / "build/unpack_weights", name, str(COLUMNS)]
    output = subprocess.run(command, input=blocks.tobytes(), capture_output=True, check=True).stdout
    copies = np.frombuffer(output, np.float32).reshape(-1, expected.size)
    assert len(copies) >= 2
    for weights in copies:
        np.testing.assert_array_equal(weights, expected)


def test_every_type_that_the_package_reads_is_tried():
    readable = {kind.name for kind in gguf.quants._type_traits} - {"BF16"}
    assert readable <= set(QUANTISED)


def test_the_codebooks_are_those_of_the_package():
    folder = ROOT / "kernels/formats"
    printed = subprocess.check_output([sys.executable, folder / "make_codebooks.py"], text=True)
    assert printed == (folder / "codebooks.h").read_text()
