#!/usr/bin/env bash
# Runs the formatters' checks and the linters over the whole tree, or over the files given.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

install_test_tools
configure build -DBIREME_TESTS=ON
cmake --build build --target bireme_proto >/dev/null # The generated headers.

files=("$@")
((${#files[@]})) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)

# check PATTERN COMMAND... runs the command on the files that match, if there are any.
failed=()
check() {
  local file matching=()
  for file in "${files[@]}"; do
    [[ -f $file && $file =~ $1 ]] && matching+=("$file")
  done
  ((${#matching[@]})) || return 0
  step "$2 ${3:-}"
  "${@:2}" "${matching[@]}" || failed+=("$2")
}

tidy() {
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet
}

check '\.(h|cc)$' clang-format --dry-run --Werror
check '\.sh$|^\.ci/run$' shellcheck --external-sources
check '\.py$' ruff check --quiet
check '\.py$' ruff format --check --quiet
check '^(kernels|service|cluster|clients|lab|deploy)/.*\.py$' mypy --strict
check '\.cc$' tidy

((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
