#!/usr/bin/env bash
# Installs OpenSSL 4, Intel's crypto_mb and GMP from their packages, and measures each CPU engine
# beside them. Arguments go to peers-bench, such as --bits 2048 --seconds 5.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/setup.sh

peers=$PWD/build/peers
libcrypto=$peers/openssl/lib/libcrypto.so.4

has() { grep -qw "$1" /proc/cpuinfo; }

install_crypto_mb() {
  [[ -e $peers/crypto_mb.so ]] && return
  step "Installing ipp-crypto-static from PyPI into build/peers/"
  own_pip install --no-deps --ignore-installed --prefix "$peers/ipp" ipp-crypto-static==2026.2.0
  # Its shared form needs Intel's compiler libraries, which the static one does without.
  cc -shared -o "$peers/crypto_mb.so" -Wl,--whole-archive \
    "$(find "$peers/ipp" -name libcrypto_mb.a -print -quit)" -Wl,--no-whole-archive -lcrypto
}

measure() { build/tests/peers-bench --libcrypto "$libcrypto" "$@"; }

install_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev valgrind
conda_tools peers/openssl 'openssl=4'
[[ -e $libcrypto ]] || fail "OpenSSL 4 comes from conda-forge: install micromamba, and try again"
step "Building in build/"
configure build -DBIREME_TESTS=ON
cmake --build build --parallel "$(build_jobs)" --target peers-bench >&2

if has avx512ifma; then
  install_crypto_mb
  measure --engine ifma --crypto-mb "$peers/crypto_mb.so" "$@"
  echo $'\nNow as on a CPU without IFMA, which is hidden from OpenSSL.'
  export OPENSSL_ia32cap=':~0x200000'
fi
measure --engine "$(has avx2 && echo avx2 || echo portable)" "$@"
