// One planted fault per argument; selftest.sh says how each must show.
#include <cuda_pipeline.h>

#include <algorithm>
#include <map>
#include <string>

#include "tests/gpu/ptxsim/tests/check.h"

namespace {

constexpr int kWords = 64;
constexpr int kBytes = 4 * kWords;

uint32_t* data;  // On the device.
uint32_t* host;  // Pinned.
uint32_t pageable[kWords];
cudaStream_t first;
cudaStream_t second;

}  // namespace

extern __shared__ uint32_t dynamic[];

// Thread t runs body(p, t).
using Body = void (*)(uint32_t* p, uint32_t t);
template <Body body>
__global__ void __launch_bounds__(256) Kernel(uint32_t* p) {
  body(p, threadIdx.x);
}

__device__ uint32_t LoadShared(uint32_t i) { return static_cast<volatile uint32_t*>(dynamic)[i]; }

__device__ void Number(uint32_t* p, uint32_t t) { p[t] = t; }

__device__ void PastStatic(uint32_t* p, uint32_t t) {
  __shared__ volatile uint32_t a[63];
  __shared__ volatile uint32_t b[64];
  b[t] = t;
  a[t] = t;
  p[t] = a[0] + b[0];
}

__device__ void PastDynamic(uint32_t*, uint32_t t) { dynamic[t] = t; }

__device__ void PastLocal(uint32_t* p, uint32_t t) {
  volatile uint32_t a[4] = {};
  p[t] = a[t];
}

__device__ void Misaligned(uint32_t* p, uint32_t t) {
  *reinterpret_cast<uint4*>(p + 1) = {t, t, t, t};
}

__device__ void MisalignedShared(uint32_t* p, uint32_t t) {
  p[t] = *reinterpret_cast<volatile uint64_t*>(dynamic + t);
}

__device__ void FreshShared(uint32_t* p, uint32_t t) { p[t] = dynamic[t]; }

__device__ void FreshRegister(uint32_t* p, uint32_t t) {
  asm volatile("{ .reg .b32 x; mov.b32 %0, x; }" : "=r"(p[t]));
}

__device__ void NoBarrier(uint32_t* p, uint32_t t) {
  dynamic[t] = t;
  if (t >= 32) p[t - 32] = LoadShared(t - 32);
}

__device__ void NoCopyWait(uint32_t* p, uint32_t t) {
  __pipeline_memcpy_async(dynamic + t, p + t, 4);
  __pipeline_commit();
  p[t] = LoadShared(t);
}

__device__ void Stuck(uint32_t*, uint32_t t) { asm volatile("bar.sync %0, 64;" ::"r"(t / 32)); }

__device__ void GenericLdmatrix(uint32_t* p, uint32_t t) {
  const uint64_t offset = SharedAddress(dynamic);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(p[t]) : "l"(offset));
}

__device__ void Sine(uint32_t* p, uint32_t t) {
  p[t] = __float_as_uint(__sinf(__uint_as_float(t)));
}

__device__ void Trap(uint32_t*, uint32_t) { __trap(); }

__device__ void SecretIndex(uint32_t* p, uint32_t t) { p[t] = dynamic[p[t] & 1]; }

__device__ void SecretBranch(uint32_t* p, uint32_t t) {
  for (uint32_t i = 0; i < p[t]; ++i) __threadfence();
}

__device__ void Masked(uint32_t* p, uint32_t t) { p[t] = (dynamic[0] & -(p[t] & 1)) | dynamic[1]; }

namespace {

template <Body body>
void Run(uint32_t* p, int threads = kWords, int shared_bytes = 0) {
  Kernel<body><<<1, threads, shared_bytes>>>(p);
  WaitForKernel();
}

void Show() { std::printf("value %x\n", host[5]); }

template <Body body>
void RunAndShow() {
  host[5] = 0;
  Run<body>(host, kWords, kBytes);
  Show();
}

void CopyBackAndShow(cudaStream_t stream) {
  OK(cudaMemcpyAsync(host, data, kBytes, cudaMemcpyDefault, stream));
  cudaDeviceSynchronize();
  Show();
}

template <Body body>
void RunWithTwoSecrets() {
  for (const uint32_t secret : {2, 3}) {
    uint32_t* p = PinnedArray(kWords);
    std::fill_n(p, kWords, secret);
    Run<body>(p, kWords, 8);
  }
}

void NoFault() {
  Run<Number>(host, 32);
  Run<Number>(host, 32);
  Show();
}

void Freed() {
  cudaFree(data);
  Run<Number>(data);
}

void FreedTwice() {
  cudaFree(data);
  cudaFree(data);
}

void OtherDevice() {
  cudaSetDevice(1);
  Run<Number>(data);
}

void HostReadsDevice() {
  host[5] = data[5];
  Show();
}

void FreshGlobal() {
  host[5] = 0;
  CopyBackAndShow(first);
}

// Only some orders of the warps show the race.
void NoBarrierRepeated() {
  for (int i = 0; i < 16; ++i) RunAndShow<NoBarrier>();
}

void NoSync() {
  Kernel<Number><<<1, kWords, 0, first>>>(host);
  Show();
}

void NoEvent() {
  Kernel<Number><<<1, kWords, 0, first>>>(data);
  CopyBackAndShow(second);
}

void EarlyReuse() {
  host[5] = 5;
  cudaMemcpyAsync(data, host, kBytes, cudaMemcpyDefault, first);
  host[5] = 6;
  CopyBackAndShow(first);
}

void MuchShared() {
  constexpr int kSharedBytes = 100 << 10;
  OK(cudaFuncSetAttribute(Kernel<Number>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                          kSharedBytes));
  Run<Number>(data, kWords, kSharedBytes);
}

void UnknownCall() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
}

void Sticky() {
  for (int i = 0; i < 3; ++i) {
    Kernel<Number><<<1, kWords>>>(data);
    std::printf("%d ", cudaDeviceSynchronize());
    cudaGetLastError();
  }
  std::printf("%d\n", cudaMalloc(&data, 4));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  data = DeviceArray(kWords);
  host = PinnedArray(kWords);
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  const std::map<std::string, void (*)()> cases = {
      {"none", NoFault},
      {"past_global", [] { Run<Number>(data, kWords + 1); }},
      {"past_static", [] { Run<PastStatic>(data); }},
      {"past_dynamic", [] { Run<PastDynamic>(data, kWords, kBytes - 4); }},
      {"past_local", [] { Run<PastLocal>(data); }},
      {"past_copy", [] { cudaMemcpy(data + 1, pageable, kBytes, cudaMemcpyHostToDevice); }},
      {"wrong_direction", [] { cudaMemcpy(data, pageable, kBytes, cudaMemcpyDeviceToHost); }},
      {"misaligned", [] { Run<Misaligned>(data); }},
      {"misaligned_shared", [] { Run<MisalignedShared>(data, 2, 64); }},
      {"generic_ldmatrix", [] { Run<GenericLdmatrix>(data, 32, 16); }},
      {"freed", Freed},
      {"freed_twice", FreedTwice},
      {"pageable", [] { Run<Number>(pageable); }},
      {"other_device", OtherDevice},
      {"host_reads_device", HostReadsDevice},
      {"fresh_global", FreshGlobal},
      {"fresh_shared", RunAndShow<FreshShared>},
      {"fresh_register", RunAndShow<FreshRegister>},
      {"no_copy_wait", RunAndShow<NoCopyWait>},
      {"no_barrier", NoBarrierRepeated},
      {"stuck", [] { Run<Stuck>(data); }},
      {"no_sync", NoSync},
      {"no_event", NoEvent},
      {"early_reuse", EarlyReuse},
      {"no_opt_in", [] { Run<Number>(data, kWords, (48 << 10) + 1); }},
      {"much_shared", MuchShared},
      {"launch_bounds", [] { Run<Number>(data, 257); }},
      {"unknown_instruction", [] { Run<Sine>(data); }},
      {"unknown_call", UnknownCall},
      {"trap", [] { Run<Trap>(data); }},
      {"sticky", Sticky},
      {"secret_index", RunWithTwoSecrets<SecretIndex>},
      {"secret_branch", RunWithTwoSecrets<SecretBranch>},
      {"masked", RunWithTwoSecrets<Masked>},
  };
  cases.at(argv[1])();
}
