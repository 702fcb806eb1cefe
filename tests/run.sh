#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs every test. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

install_test_tools
build build "${TEST_OPTIONS[@]}" "$@"

step "Unit tests"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error

step "End-to-end, GPU and structure tests"
pytest tests --numprocesses "$(build_jobs)" --dist loadscope
