"""One binary must run on any x86-64 CPU, though two of its files are compiled for newer ones."""

import platform
import subprocess
from pathlib import Path

import pytest

OBJECTS = Path(__file__).parents[1] / "build/kernels/CMakeFiles/sluice_kernels.dir/x86"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these kernels are built only for x86-64")
@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_newer_instructions_are_reachable_only_through_their_kernel_table(name):
    listing = subprocess.check_output(
        ["nm", "--demangle", "--defined-only", OBJECTS / f"{name}.cpp.o"], text=True
    )
    symbols = [line.split(maxsplit=2)[1:] for line in listing.splitlines()]
    # The linker may give any caller a weak copy of an inline function, and start-up code runs on any CPU.
    assert [symbol for kind, symbol in symbols if kind in "TW" or symbol.startswith("_GLOBAL__sub_I")] == []
    assert f"sluice::kernels::k{name.capitalize()}Kernels" in [symbol for _, symbol in symbols]
