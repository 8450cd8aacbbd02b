#!/usr/bin/env bash
# Installs what this machine lacks, and says what. It does nothing when all is there.
#
#   setup.sh build     the compiler and libraries
#   setup.sh test      those, Catch2, and the Python packages in build/venv
#   setup.sh lint      those, and the linters
#   setup.sh arm       the compiler for AArch64, and an emulator
#   setup.sh runtime   only what a binary built on Debian 12 needs to run there
set -euo pipefail
cd "$(dirname "$0")/.."

# In "a|b", either will do and the first is the one to install.
build_packages=(ca-certificates g++ make cmake ninja-build "pkgconf|pkg-config" libssl-dev
  "libcurl4-openssl-dev|libcurl4-gnutls-dev" libfmt-dev libspdlog-dev nlohmann-json3-dev
  libpcre2-dev libutf8proc-dev)
test_packages=("catch2|libcatch2-dev" openssl python3-venv qemu-user)
arm_packages=(make cmake g++-aarch64-linux-gnu libfmt-dev catch2 qemu-user)
lint_packages=(git clang-format-19 clang-tidy-19 shellcheck)
runtime_packages=(ca-certificates curl libcurl4 libssl3 libfmt9 libspdlog1.10 libpcre2-8-0 libutf8proc2)

# Ubuntu 22.04's default compiler is GCC 11.
if grep -qsx 'UBUNTU_CODENAME=jammy' /etc/os-release; then build_packages+=(g++-12); fi

say() { echo "setup: $*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu, so these or their like must be installed already: $*"
    return
  fi
  local installed choice missing=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  for choice in "$@"; do
    grep -qxF "${choice//|/$'\n'}" <<<"$installed" || missing+=("${choice%%|*}")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "there is no sudo here. As root, run: apt-get update && apt-get install ${missing[*]}"
    exit 1
  fi
  say "installing ${missing[*]}"
  as_root apt-get update -qq || say "a package source could not be updated; trying with the others"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 "${missing[@]}"
}

# Debian and Ubuntu lack cpp-httplib 0.43. Without micromamba, CMake fetches it from upstream.
install_httplib() {
  local prefix=$PWD/build/deps/httplib
  if [[ -f $prefix/include/httplib.h || -d build/_deps/httplib-src ]]; then return; fi
  command -v micromamba >/dev/null || return 0
  say "installing cpp-httplib 0.43.2 into build/deps"
  # Its dependencies would bring a second OpenSSL's headers.
  micromamba create --quiet --yes --no-deps --prefix "$prefix" --channel conda-forge cpp-httplib=0.43.2 ||
    say "micromamba failed, so CMake will fetch it"
}

install_python_packages() {
  local venv=build/venv
  if cmp -s tests/requirements.txt $venv/requirements.txt && [[ -x $venv/bin/python ]]; then return; fi
  say "installing tests/requirements.txt into $venv"
  # The system's Python comes first, since it is the one that python3-venv serves.
  PATH=/usr/bin:$PATH python3 -m venv --clear $venv
  $venv/bin/python -m pip install --quiet --no-compile --requirement tests/requirements.txt
  cp tests/requirements.txt $venv/requirements.txt
}

case ${1-} in
  runtime)
    install_packages "${runtime_packages[@]}"
    ;;
  build)
    install_packages "${build_packages[@]}"
    install_httplib
    ;;
  arm)
    install_packages "${arm_packages[@]}"
    ;;
  test | lint)
    if [[ $1 == lint ]]; then test_packages+=("${lint_packages[@]}"); fi
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    install_httplib
    install_python_packages
    ;;
  *)
    say "usage: $0 build|test|lint|arm|runtime"
    exit 2
    ;;
esac
