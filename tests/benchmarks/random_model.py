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
from numpy.typing import NDArray

from tests.support import tiny_tokenizer
from tests.support.checkpoints import TinyModel, add_config, tensor_shapes

Blocks = NDArray[np.uint8]  # [count, bytes of a block]

LLAMA_3 = TinyModel(heads=32, kv_heads=8, vocabulary=128256, context=8192, rope_theta=500000.0)
SHAPES = {
    "8B": dataclasses.replace(LLAMA_3, layers=32, width=4096, mlp_width=14336, head_size=128),
    "1B": dataclasses.replace(LLAMA_3, layers=16, width=2048, mlp_width=8192, head_size=64, tied=True),
}

# Each type's id, and the weights and bytes of its block. The gguf package does not know Q2_0.
TYPES = {type.name: (int(type), *sizes) for type, sizes in gguf.GGML_QUANT_SIZES.items()}
TYPES["Q2_0"] = (42, 64, 18)
FLOATS = ["F32", "F16", "BF16"]
# Where a block has its scale, a half. The weights of WITH_OFFSET also depend on the half that follows it.
SCALE_AT = dict.fromkeys(["Q1_0", "Q2_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K"], 0)
SCALE_AT |= dict.fromkeys(["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_NL", "IQ4_XS"], 0)
SCALE_AT |= {"Q2_K": 80, "Q3_K": 108, "Q6_K": 208, "TQ1_0": 52, "TQ2_0": 64}
WITH_OFFSET = ["Q4_1", "Q5_1", "Q2_K", "Q4_K", "Q5_K"]
CHOICES = [*FLOATS, *SCALE_AT, "IQ1_M", "MXFP4", "NVFP4", "Q4_K_M"]

DISTINCT_BLOCKS = 200_003  # they repeat after that, but as it is prime, no two rows are alike


def halves(values: NDArray[np.float64]) -> Blocks:
    return values.astype(np.float16).view(np.uint8).reshape(-1, 2)


def with_scales(type_name: str, blocks: Blocks, scales: NDArray[np.float64], offset: float = 0) -> Blocks:
    """Sets each block's scale as nearly as the type allows, and its offset to `offset` times that."""
    if type_name == "MXFP4":  # a biased exponent
        blocks[:, 0] = np.round(np.log2(abs(scales))) + 128
    elif type_name == "NVFP4":  # four floats with four bits of exponent and three of fraction
        blocks[:, :4] = gguf.quants.NVFP4.fp32_to_ue4m3(np.maximum(2 * abs(scales), 2**-9))[:, None]
    elif type_name == "IQ1_M":  # a half, cut into the top nibbles of the last four 16-bit words
        nibbles = halves(scales).view(np.uint16) >> np.arange(0, 16, 4) & 15
        blocks[:, 49::2] = blocks[:, 49::2] & 15 | nibbles << 4
    elif type_name in WITH_OFFSET:
        at = SCALE_AT[type_name]
        blocks[:, at : at + 4] = np.hstack([halves(abs(scales)), halves(abs(scales) * offset)])
    else:
        at = SCALE_AT[type_name]
        blocks[:, at : at + 2] = halves(scales)
    return blocks


def random_blocks(type_name: str, count: int, spread: float, random: np.random.Generator) -> Blocks:
    """Weights with a mean of 0 and a standard deviation of about `spread`."""
    if type_name in FLOATS:
        values = random.normal(0, spread, (1, count)).astype(np.float32)
        return gguf.quantize(values, gguf.GGMLQuantizationType[type_name]).view(np.uint8).reshape(count, -1)

    def noise(blocks: int) -> Blocks:
        return random.integers(0, 256, (blocks, TYPES[type_name][2]), np.uint8)

    def unit_weights(offset: float) -> NDArray[np.float32]:
        blocks = with_scales(type_name, noise(256), np.ones(256), offset)
        return gguf.dequantize(blocks, gguf.GGMLQuantizationType[type_name])

    offset = 0.0
    if type_name in WITH_OFFSET:  # the mean is linear in the offset
        at_zero = float(unit_weights(0).mean())
        offset = 1024 * at_zero / (at_zero - float(unit_weights(1024).mean()))
    # The package cannot dequantise these two, whose codes are -1 or 1, and -1 to 2.
    unit_spread = {"Q1_0": 1.0, "Q2_0": math.sqrt(1.5)}.get(type_name) or float(unit_weights(offset).std())
    scales = spread / unit_spread * random.uniform(0.75, 1.25, count) * random.choice([-1, 1], count)
    return with_scales(type_name, noise(count), scales, offset)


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
