"""Version 1 of the slot file, written from docs/adapters.md alone. Every release must open what it makes."""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np

from tests.support.adapters import TinyAdapter

START = b"SLUISLOT" + struct.pack("<I", 1)


def _described(name: str, tensor: gguf.ReaderTensor) -> bytes:
    columns = int(tensor.shape[0])
    heading = f"{name} {int(tensor.tensor_type)} {tensor.n_elements // columns} {columns}\n"
    return heading.encode() + tensor.data.tobytes()


def weights_fingerprint(model: Path) -> bytes:
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(model).tensors}
    return hashlib.sha256(b"".join(_described(name, tensors[name]) for name in sorted(tensors))).digest()


def adapter_fingerprint(path: Path, adapter: TinyAdapter) -> bytes:
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    digest = hashlib.sha256()
    for name in sorted({name.rpartition(".")[0] for name in tensors}):
        digest.update(
            _described(name, tensors[f"{name}.lora_a"]) + _described(name, tensors[f"{name}.lora_b"])
        )
        digest.update(struct.pack("<f", adapter.alpha / adapter.rank))
    return digest.digest()


def header(weights: bytes, tokens: Sequence[int], adapters: Sequence[tuple[bytes, float]] = ()) -> bytes:
    """Its numerics are no release's."""
    counts = struct.pack("<II", len(adapters), len(tokens))
    listed = b"".join(fingerprint + struct.pack("<f", scale) for fingerprint, scale in adapters)
    return weights + bytes(32) + counts + listed + np.array(tokens, "<i4").tobytes()


def write_frames(path: Path, frames: Sequence[bytes]) -> None:
    data, checksum = START, bytes(32)
    for content in [*frames, b""]:
        checksum = hashlib.sha256(checksum + content).digest()
        data += struct.pack("<I", len(content)) + content + checksum
    path.write_bytes(data)


def read_frames(path: Path) -> list[bytes]:
    """The header, then the pages."""
    data, frames = path.read_bytes().removeprefix(START), []
    while length := struct.unpack_from("<I", data)[0]:
        frames.append(data[4 : 4 + length])
        data = data[4 + length + 32 :]
    return frames
