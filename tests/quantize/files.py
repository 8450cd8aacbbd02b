"""Runs `sluice quantize`, and reads GGUF files with the gguf package."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from tests.support.server import run_sluice


def quantize(source: Path, kind: str = "Q8_0", *flags: object) -> Path:
    output = source.with_name(f"{source.stem}-{kind}.gguf")
    result = run_sluice("quantize", source, output, kind, *flags)
    assert result.returncode == 0, result.stderr
    return output


def refusal(*arguments: object) -> str:
    result = run_sluice("quantize", *arguments)
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


def types_in(path: Path) -> dict[str, str]:
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


def weights_in(path: Path) -> dict[str, NDArray[np.float32]]:
    tensors = gguf.GGUFReader(path).tensors
    return {tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in tensors}


def keys_in(path: Path) -> dict[str, tuple[list[str], Any]]:
    """The types and the value of each."""
    fields = gguf.GGUFReader(path).fields.values()
    return {
        field.name: ([kind.name for kind in field.types], field.contents())
        for field in fields
        if not field.name.startswith("GGUF.")
    }
