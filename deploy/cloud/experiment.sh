#!/usr/bin/env bash
# From a fresh GPU machine with Debian 12 or Ubuntu 24.04 to a finished report.
set -euo pipefail

if [[ ${1:--} == -* ]]; then
  cat <<'END'
usage: deploy/cloud/experiment.sh FOLDER [OPTION...]

Needs NVIDIA's driver. Installs the packages that are missing, builds for this machine's GPUs, tests
them, runs deploy/cloud/sweep.toml on 1, 2, 4... of them, and packs FOLDER as FOLDER.tar.gz. The
OPTIONs, such as --price-per-hour 24, go to `bireme scale`. The same command again resumes.
With $BIREME set to the program, nothing is installed or built.
END
  [[ ${1:-} == -h || ${1:-} == --help ]] && exit 0
  exit 2
fi

out=$(realpath -m "$1")
shift
root=$(realpath "$(dirname "$(realpath "$0")")/../..")
# shellcheck source=deploy/setup.sh
source "$root/deploy/setup.sh"

# Paid time is not spent on a build that cannot run.
cards=$(nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null) ||
  fail "nvidia-smi finds no GPU; choose an image that has NVIDIA's driver, or install it"
gpus=$(wc -l <<<"$cards")
driver=${cards##*, }
architectures=$(sed 's/,.*//; s/\.//; s/^90$/90a/' <<<"$cards" | sort -u | paste -sd ';')

build_for_these_gpus() {
  cd "$root"
  if ((${driver%%.*} < 580)) && ! find_nvcc "$CUDA_12" && ! install_cuda_12; then
    fail "driver $driver is too old for CUDA 13; install 580 or later, nvcc 12.4 to 12.9, or micromamba"
  fi
  install_packages "${BUILD_PACKAGES[@]}"
  install_cuda "$CUDA_12_OR_13"
  build build-cloud -DBIREME_CUDA=ON -DBIREME_MPI=ON -DCMAKE_CUDA_ARCHITECTURES="$architectures"
}
if [[ -z ${BIREME:-} ]]; then
  (build_for_these_gpus)
  BIREME=$root/build-cloud/bin/bireme
fi

step "Testing the engines"
"$BIREME" doctor >&2

ranks=$gpus
for ((count = 1; count < gpus; count *= 2)); do ranks+=,$count; done
# A list that is given twice would be joined.
own=(--ranks "$ranks")
[[ " $* " == *" --ranks"[\ =]* ]] && own=()

step "Measuring"
"$BIREME" scale --sweep "$root/deploy/cloud/sweep.toml" "${own[@]}" --out "$out" "$@"
if [[ -e $out/report.html ]]; then
  tar -czf "$out.tar.gz" -C "${out%/*}/" "${out##*/}"
  echo "wrote $out.tar.gz; copy it off this machine, and then give the machine back"
fi
