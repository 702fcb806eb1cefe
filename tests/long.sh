#!/usr/bin/env bash
# The long forms of the checks, whose quick forms tests/run.sh runs. On two cores they take about
# four hours. Arguments choose among the parts: faults differential shapes endurance fuzz sanitize
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

parts=("$@")
((${#parts[@]})) || parts=(faults differential shapes endurance fuzz sanitize)

prepare() {
  install_test_tools
  build build "${TEST_OPTIONS[@]}"
}

for part in "${parts[@]}"; do
  step "$part"
  case $part in
    faults)
      prepare
      BIREME_LONG=1 build/tests/flips_test
      ;;
    differential)
      prepare
      BIREME_LONG=1 build/tests/service_test --gtest_filter='*Differential*'
      ;;
    shapes)
      prepare
      BIREME_LONG=1 pytest tests/gpu/test_simulated.py -k each_shape
      ;;
    endurance)
      prepare
      BIREME_LONG=1 pytest -s tests/endurance tests/cluster/test_random_tables.py
      ;;
    fuzz) tests/fuzz.sh ;;
    sanitize) tests/sanitize.sh ;;
    *) fail "there is no part \"$part\"; choose from faults differential shapes endurance fuzz sanitize" ;;
  esac
done
