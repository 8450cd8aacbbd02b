"""Random weights in any GGUF type, with no quantising: any bytes are a block once its scales are sane."""

import gguf
import numpy as np
from numpy.typing import NDArray

Blocks = NDArray[np.uint8]  # [count, bytes of a block]

# Each type's id, and the weights and bytes of its block. The gguf package does not know Q2_0.
TYPES = {type.name: (int(type), *sizes) for type, sizes in gguf.GGML_QUANT_SIZES.items()}
TYPES["Q2_0"] = (42, 64, 18)
FLOATS = ["F32", "F16", "BF16"]
# Where a block has its scale, a half. The weights of WITH_OFFSET also depend on the half that follows it.
SCALE_AT = dict.fromkeys(["Q1_0", "Q2_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K"], 0)
SCALE_AT |= dict.fromkeys(["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_NL", "IQ4_XS"], 0)
SCALE_AT |= {"Q2_K": 80, "Q3_K": 108, "Q6_K": 208, "TQ1_0": 52, "TQ2_0": 64}
WITH_OFFSET = ["Q4_1", "Q5_1", "Q2_K", "Q4_K", "Q5_K"]
QUANTISED = [*SCALE_AT, "IQ1_M", "MXFP4", "NVFP4"]


def dequantize(type_name: str, blocks: Blocks) -> NDArray[np.float32]:
    """By the gguf package, but for the two types that it cannot read."""
    if type_name not in ("Q1_0", "Q2_0"):
        return gguf.dequantize(blocks, gguf.GGMLQuantizationType[type_name])
    bits = np.unpackbits(blocks[:, 2:], axis=1, bitorder="little").astype(np.float32)
    levels = 2 * bits - 1 if type_name == "Q1_0" else bits[:, 0::2] + 2 * bits[:, 1::2] - 1
    return levels * blocks[:, :2].copy().view(np.float16).astype(np.float32)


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
        return dequantize(type_name, blocks)

    offset = 0.0
    if type_name in WITH_OFFSET:  # the mean is linear in the offset
        at_zero = float(unit_weights(0).mean())
        offset = 1024 * at_zero / (at_zero - float(unit_weights(1024).mean()))
    unit_spread = float(unit_weights(offset).std())
    scales = spread / unit_spread * random.uniform(0.75, 1.25, count) * random.choice([-1, 1], count)
    return with_scales(type_name, noise(count), scales, offset)
