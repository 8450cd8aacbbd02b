"""Writes a GGUF file of a real model's shape with random weights, to measure speed and memory.

    python -m tests.benchmarks.random_model 8B Q4_K_M 8B.gguf [--layers 4]

Nothing is quantised: blocks are random bytes, with scales that make activations spread by about 1.
"""

import argparse
import dataclasses
import math
from pathlib import Path

import gguf
import numpy as np

from tests.support import tiny_tokenizer
from tests.support.checkpoints import TinyModel, add_config, tensor_shapes
from tests.support.random_blocks import FLOATS, QUANTISED, TYPES, random_blocks

LLAMA_3 = TinyModel(heads=32, kv_heads=8, vocabulary=128256, context=8192, rope_theta=500000.0)
SHAPES = {
    "8B": dataclasses.replace(LLAMA_3, layers=32, width=4096, mlp_width=14336, head_size=128),
    "1B": dataclasses.replace(LLAMA_3, layers=16, width=2048, mlp_width=8192, head_size=64, tied=True),
}

CHOICES = [*FLOATS, *QUANTISED, "Q4_K_M"]

DISTINCT_BLOCKS = 200_003  # they repeat after that, but as it is prime, no two rows are alike


def type_in_mix(name: str, model: TinyModel) -> str:
    """Q4_K_M has Q6_K for the output, and for the values and the down projections of half the layers."""
    if name == ("token_embd.weight" if model.tied else "output.weight"):
        return "Q6_K"
    if "attn_v" not in name and "ffn_down" not in name:
        return "Q4_K"
    layer, first, last = int(name.split(".")[1]), model.layers // 8, 7 * model.layers // 8
    return "Q6_K" if not first <= layer < last or (layer - first) % 3 == 2 else "Q4_K"


def write_random(path: Path, model: TinyModel, type_name: str) -> Path:
    """Holds only one tensor in memory at a time."""
    writer = gguf.GGUFWriter(path, model.architecture)
    add_config(writer, model)
    tiny_tokenizer.add_to_gguf(writer, model.vocabulary)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[model.architecture.upper()], model.layers)
    tensors = []
    for source_name, shape in tensor_shapes(model).items():
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias")) or source_name
        stored = type_in_mix(name, model) if type_name == "Q4_K_M" else type_name
        stored = stored if len(shape) == 2 else "F32"
        type_id, block_weights, block_bytes = TYPES[stored]
        count = math.prod(shape) // block_weights
        writer.add_tensor_info(name, shape, np.dtype(np.float32), count * block_bytes, type_id)  # type: ignore[arg-type]
        tensors.append((shape, stored, count))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    random = np.random.default_rng(model.seed)
    for shape, stored, count in tensors:
        if len(shape) == 1:
            writer.write_tensor_data(np.ones(shape, np.float32))
            continue
        blocks = random_blocks(stored, min(count, DISTINCT_BLOCKS), shape[1] ** -0.5, random)
        writer.write_tensor_data(np.resize(blocks, (count, blocks.shape[1])))
    writer.close()
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", choices=SHAPES, help="that of Llama 3 8B, or of Llama 3.2 1B")
    parser.add_argument("type", choices=CHOICES)
    parser.add_argument("path", type=Path)
    parser.add_argument("--layers", type=int)
    arguments = parser.parse_args()
    model = SHAPES[arguments.shape]
    model = dataclasses.replace(model, layers=arguments.layers or model.layers)
    write_random(arguments.path, model, arguments.type)


if __name__ == "__main__":
    main()
