#!/usr/bin/env bash
# Builds the programs in tests/ and runs them under ptxsim. Needs nvcc 13, as CUDACXX or on PATH.
# BUILD names a folder in which to keep the programs; by default they are thrown away.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
"$here/ptxsim" --build >/dev/null

out=${BUILD:-$(mktemp -d)}
[[ -n ${BUILD:-} ]] || trap 'rm -rf "$out"' EXIT
mkdir -p "$out"
cd "$out"

nvcc=("${CUDACXX:-nvcc}" -std=c++20 --extended-lambda -cudart shared -I "$here/../../..")
ampere=(-gencode 'arch=compute_80,code=compute_80')
hopper=(-gencode 'arch=compute_90a,code=compute_90a')

# NVIDIA's pip wheels have the runtime only as libcudart.so.13, a name that -lcudart does not find.
IFS=: read -ra folders <<<"${LIBRARY_PATH:-}"
for folder in "${folders[@]}"; do
  if [[ -f $folder/libcudart.so.13 ]]; then
    ln -sf "$folder/libcudart.so.13" libcudart.so
    nvcc+=(-L "$PWD")
    break
  fi
done

# compile PROGRAM SOURCE FLAGS...
compile() {
  local program=$1 source=$here/tests/$2.cu
  if ! "${nvcc[@]}" -o "$program" "$source" "${@:3}" >"$program.log" 2>&1; then
    cat "$program.log"
    exit 1
  fi
}

compile thrust thrust --no-compress "${hopper[@]}" "${ampere[@]}" &
thrust_job=$!
compile instructions instructions --no-compress "${hopper[@]}" "${ampere[@]}"
compile instructions_debug instructions --no-compress "${hopper[@]}" -G
compile tensor tensor --no-compress "${hopper[@]}" "${ampere[@]}"
# nvcc itself refuses wgmma for plain sm_90, so this fault is planted in the finished program.
LC_ALL=C sed 's/\.target sm_90a/.target sm_90 /' tensor >tensor_90
chmod +x tensor_90
compile streams streams --no-compress "${ampere[@]}"
compile faults faults --no-compress "${ampere[@]}" -lineinfo
compile no_ptx streams -gencode arch=compute_90a,code=sm_90a
compile compressed streams "${hopper[@]}"
compile static streams "${hopper[@]}" -cudart static
wait "$thrust_job"

total=0
failures=0

passed() {
  total=$((total + 1))
  echo "ok    $1"
}

failed() {
  total=$((total + 1))
  failures=$((failures + 1))
  echo "FAIL  $1"
  cat log
}

# expect STATUS PATTERN ARGUMENTS... runs ptxsim and checks its exit status and its output.
expect() {
  local status=$1 pattern=$2 got=0
  shift 2
  echo "output:" >log # A line for the empty pattern to match.
  { "$here/ptxsim" "$@" || got=$?; } >>log 2>&1
  if ((got == status)) && grep -qe "$pattern" log; then
    passed "$*"
  else
    failed "$*"
  fi
}

# traces COUNT CASE checks that the two launches of a case give so many different hashes.
traces() {
  local launches different
  "$here/ptxsim" --trace ./faults "$2" >log 2>&1 || true
  launches=$(grep -c ' trace ' log || true)
  different=$(awk '/ trace /{print $NF}' log | sort -u | wc -l)
  if ((launches == 2 && different == $1)); then
    passed "--trace ./faults $2"
  else
    failed "--trace ./faults $2"
  fi
}

echo "Correct programs"
expect 0 'printf -5 works 10000000000 %' ./instructions
expect 0 'printf -5 works' --gpu l4 --seed 2 ./instructions
expect 0 'printf -5 works' ./instructions_debug
expect 0 '' ./tensor
expect 0 '' --gpu a100 ./tensor mma_only
expect 0 '' ./thrust
expect 0 '' --gpu a100 --sms 0 ./thrust
expect 0 '3 x sm_90, 2 SMs, 8 blocks' --devices 3 ./streams
expect 0 '1 x sm_89, 58 SMs, 6 blocks' --gpu l4 --sms 0 ./streams
expect 0 'value 5' ./faults none
expect 0 '' ./faults much_shared
traces 1 masked

echo "Faults that stop the program"
expect 86 'write of 4 bytes at offset 256 of a buffer of 256' ./faults past_global
expect 86 'faults.cu:[0-9]' ./faults past_global
expect 86 'out-of-bounds shared write' ./faults past_static
expect 86 'out-of-bounds shared write' ./faults past_dynamic
expect 86 'out-of-bounds access to local' ./faults past_local
expect 86 'out-of-bounds copy' ./faults past_copy
expect 86 'direction' ./faults wrong_direction
expect 86 'misaligned access of 16' ./faults misaligned
expect 86 'misaligned access of 8' ./faults misaligned_shared
expect 86 'not in shared memory' ./faults generic_ldmatrix
expect 86 'freed' ./faults freed
expect 86 'cannot release' ./faults freed_twice
expect 86 'not device or pinned' ./faults pageable
expect 86 'memory of device 0' --devices 2 ./faults other_device
expect 139 'host dereferenced' ./faults host_reads_device
expect 86 'deadlock' ./faults stuck
expect 86 'sin.approx' ./faults unknown_instruction
expect 86 'unsupported call cudaGraphCreate' ./faults unknown_call
expect 86 'read before wgmma.wait_group' ./tensor no_wait
expect 86 'no wgmma.fence' ./tensor no_fence
expect 86 'no fence.proxy.async' ./tensor no_proxy_fence
expect 86 'wgmma still reads' ./tensor early_overwrite
expect 86 'different wgmma' ./tensor unequal_descriptors
expect 86 'whole warpgroup' ./tensor part_of_group
expect 86 'needs sm_90a' ./tensor_90
expect 86 'no uncompressed PTX' ./no_ptx
expect 86 'no uncompressed PTX' ./compressed
expect 2 'cudart shared' ./static

echo "Faults that the runtime reports"
expect 1 'exceed the 49152' ./faults no_opt_in
expect 1 'room for 101376' --gpu l4 ./faults much_shared
expect 1 'launch bounds' ./faults launch_bounds
expect 1 'device 0 is lost' ./faults trap
expect 1 'NoKernelImage' --gpu a100 ./no_ptx

echo "Faults that give wrong values"
for fault in fresh_global fresh_shared fresh_register no_copy_wait no_barrier no_sync no_event; do
  expect 0 'value dbdbdbdb' ./faults "$fault"
done
expect 0 'value 6' ./faults early_reuse
traces 2 secret_index
traces 2 secret_branch

echo "Injected faults"
expect 0 'value 5' --flip-store 1:6 ./faults none
expect 0 'value 4' --flip-store 2:6 ./faults none
expect 86 'no bit flipped' --flip-store 2:65 ./faults none
expect 1 'wrong at' --flip-mma 1:3 ./tensor
expect 1 'wrong at' --flip-mma 3 ./tensor
expect 0 '^0 719 719 719$' --lose-device 2 ./faults sticky
expect 1 'injected at allocation 2' --fail-alloc 2 ./faults none
expect 1 'injected at launch 1' --fail-launch 1 ./faults none
expect 1 'cudaGetDeviceCount' --devices 0 ./streams

echo "$failures of $total failed"
((failures == 0))
