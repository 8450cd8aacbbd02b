#!/usr/bin/env bash
# Configures build/, passing its arguments to CMake. CMake reads these variables only for a new build folder,
# so one that was configured by hand keeps its generator and compiler.
set -euo pipefail
cd "$(dirname "$0")/.."

if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR-Ninja}; fi
if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}; fi
if [[ -z ${CXX-} ]] && command -v g++-12 >/dev/null && (($(g++ -dumpversion) < 12)); then export CXX=g++-12; fi

exec cmake -B build --log-level=NOTICE "$@"
