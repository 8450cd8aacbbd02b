"""Prints codebooks.h, from the tables in the `gguf` package."""

import textwrap

import numpy as np
from gguf import quants

CODEBOOKS = {
    "kIq1Codebook": quants.IQ1_S,
    "kIq2XxsCodebook": quants.IQ2_XXS,
    "kIq2XsCodebook": quants.IQ2_XS,
    "kIq2SCodebook": quants.IQ2_S,
    "kIq3XxsCodebook": quants.IQ3_XXS,
    "kIq3SCodebook": quants.IQ3_S,
}

OPENING = """\
// The IQ formats' codebooks, laid out as `Codebook::entries`. Written by make_codebooks.py.
//
// They are constants of the GGUF format, designed by Iwan Kawrakow, and come from the `gguf` Python
// package (MIT licence, copyright the ggml authors).
#pragma once

#include <cstdint>

namespace sluice {

// clang-format off"""


def entries(name: str) -> list[int]:
    """A code is a value's rank among the values that the format's table uses."""
    table = CODEBOOKS[name]
    table.init_grid()
    codes = np.searchsorted(table.grid_map, np.reshape(np.asarray(table.grid), table.grid_shape))
    shifts = [place % 4 * 8 + place // 4 * 4 for place in range(codes.shape[1])]
    return list((codes << shifts).sum(axis=1))


def main() -> None:
    print(OPENING)
    for name in CODEBOOKS:
        print(f"inline constexpr uint32_t {name}[] = {{")
        print(textwrap.fill(", ".join(f"0x{entry:08X}" for entry in entries(name)), width=110))
        print("};\n")
    print("// clang-format on\n\n}  // namespace sluice")


if __name__ == "__main__":
    main()
