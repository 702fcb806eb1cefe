#!/usr/bin/env bash
# Runs the server, the clients and jobs around a timed stand-in for an H100, and prints the share of
# its rate that each reaches. It needs no GPU. See --help.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/setup.sh

install_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev valgrind python3-venv
install_python_tools
step "Building in build/"
configure build -DBIREME_TESTS=ON
cmake --build build --parallel "$(build_jobs)" --target bireme timed-server timed-job feed-client >&2
python tests/bench/gpu_feed/measure.py "$@"
