#!/usr/bin/env bash
# `lint.sh check` runs every linter and fails if any does; `lint.sh format` rewrites the layout in place.
set -euo pipefail
cd "$(dirname "$0")/.."

# for_files PATTERN COMMAND...: runs the command, in parallel, on each file of the project that matches.
for_files() {
  local file
  git ls-files -z --cached --others --exclude-standard | grep -zP "$1" |
    while IFS= read -rd '' file; do if [[ -f $file ]]; then printf '%s\0' "$file"; fi; done |
    xargs -0 -n 1 -P "$(.devops/jobs.sh)" "${@:2}"
}

failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}

case ${1-} in
  format)
    for_files '\.(cpp|h)$' clang-format-19 -i
    build/venv/bin/ruff check --select I --fix .
    build/venv/bin/ruff format .
    ;;
  check)
    check clang-format for_files '\.(cpp|h)$' clang-format-19 --dry-run --Werror
    check shellcheck for_files '\.sh$|^\.ci/run$' shellcheck
    check "ruff check" build/venv/bin/ruff check .
    check "ruff format" build/venv/bin/ruff format --check .
    check mypy build/venv/bin/mypy
    foreign=kernels/arm # is not in this machine's build
    if [[ $(uname -m) == aarch64 ]]; then foreign=kernels/x86; fi
    # The extra argument drops only the count of warnings that were hidden in system headers.
    check clang-tidy for_files "^(?!$foreign/|tests/arm/).*\\.cpp$" \
      clang-tidy-19 -p build --quiet --extra-arg=-fno-caret-diagnostics
    if ((${#failed[@]} > 0)); then
      echo "lint: failed: ${failed[*]}" >&2
      exit 1
    fi
    ;;
  *)
    echo "usage: $0 check|format" >&2
    exit 2
    ;;
esac
