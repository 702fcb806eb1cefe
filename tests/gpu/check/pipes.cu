// Microbenchmarks of an SM's pipes, in cycles. In each kernel some warpgroups run chains of five
// wgmmas, as a conversion does, while another may repeat one instruction beside them.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>

#include "kernels/gpu/cuda_arch.cuh"
#include "kernels/gpu/device.h"

namespace bireme::check {
namespace {

using Arch = gpu::CudaArch;

enum class Probe : uint8_t { kImad, kWide, kHigh, kLop3, kAddAndLop3, kShared, kMma, kL2 };

constexpr int kWarpgroup = 128;
constexpr int kIndependent = 8;  // Values that a probe works on, so that none waits for another.
constexpr int kRepeats = 4;      // Of each of them, in a turn.
constexpr int kMatrixWords = 9 * 1024;
constexpr int kL2Words = 32 * 1024;  // For each SM: about the far entries of a block.

struct Job {
  int chains;  // Warpgroups.
  int chain_turns;
  int probe_turns;
  bool swizzled;
  const uint32_t* far;
  uint32_t* sink;    // Keeps the work from being optimised away.
  uint32_t* cycles;  // Of the chains, and of the probe.
};

template <int kRegisters>
__device__ uint32_t RunChains([[maybe_unused]] const Job& job,
                              [[maybe_unused]] const uint32_t* matrix) {
  uint32_t d[kRegisters] = {};  // NOLINT(misc-const-correctness): wgmma writes it.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const uint64_t address = __cvta_generic_to_shared(matrix) >> 4 & 0x3FFF;
  const uint64_t plain = uint64_t{8} << 16 | uint64_t{80} << 32;
  const uint64_t swizzled = uint64_t{1} << 16 | uint64_t{64} << 32 | uint64_t{1} << 62;
  const uint64_t descriptor = address | (job.swizzled ? swizzled : plain);
  const int step = job.swizzled ? 2 : 16;
  uint32_t a[4];
  Arch::LoadFour(a, matrix, Arch::Thread());
  Arch::FenceForWgmma(a);
  BIREME_ROLLED for (int turn = 0; turn < job.chain_turns; ++turn) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    gpu::StartWgmma</*kAdd=*/false>(d, a, descriptor);
    BIREME_UNROLLED for (int i = 1; i < 5; ++i) {
      gpu::StartWgmma</*kAdd=*/true>(d, a, descriptor + i % 4 * step);
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    Arch::AwaitWgmmas<0>(d);
  }
#endif
  return d[0];
}

template <Probe kProbe>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): each probe compiles to one branch.
__device__ uint32_t RunProbe(const Job& job, const uint32_t* shared) {
  uint32_t x[kIndependent][4];
  BIREME_UNROLLED for (int i = 0; i < 4 * kIndependent; ++i) x[i / 4][i % 4] =
      Arch::Opaque(threadIdx.x + i);
  const uint32_t y = Arch::Opaque(threadIdx.x | 1);
  const uint32_t thread = Arch::Thread() % kWarpgroup;
  [[maybe_unused]] const auto near =
      static_cast<uint32_t>(__cvta_generic_to_shared(shared)) + 16 * thread;
  [[maybe_unused]] const uint4* const far =
      reinterpret_cast<const uint4*>(job.far + blockIdx.x * kL2Words) + thread;
  BIREME_ROLLED for (int turn = 0; turn < job.probe_turns; ++turn) {
    BIREME_UNROLLED for (int i = 0; i < kRepeats * kIndependent; ++i) {
      auto& v = x[i % kIndependent];  // NOLINT(misc-const-correctness): most probes write it.
      const uint32_t other = x[(i + kIndependent / 2) % kIndependent][0];
      if constexpr (kProbe == Probe::kImad) v[0] = v[0] * y + v[1];
      if constexpr (kProbe == Probe::kHigh) v[0] = __umulhi(v[0], y);
      if constexpr (kProbe == Probe::kLop3) v[0] = Arch::Blend(other, v[0], v[1]);
      if constexpr (kProbe == Probe::kAddAndLop3) v[0] = Arch::Blend(y, v[0] + 2, v[1]);
      if constexpr (kProbe == Probe::kMma)
        Arch::Mma(x[0], y, y, y, y, y, y);  // Each waits for the last.
      if constexpr (kProbe == Probe::kWide) {
        asm volatile("{ .reg .u64 t; mul.wide.u32 t, %0, %1; mov.b64 {%0, %1}, t; }"
                     : "+r"(v[0]), "+r"(v[1]));
      }
      if constexpr (kProbe == Probe::kShared) {
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
                     : "r"(near + 16 * kWarpgroup * (i % 16)));
      }
      if constexpr (kProbe == Probe::kL2) {
        const uint4 words = __ldcg(far + (turn % 2 * kRepeats * kIndependent + i) * kWarpgroup);
        v[0] += words.x ^ words.y;
        v[1] += words.z ^ words.w;
      }
    }
  }
  uint32_t sum = 0;
  BIREME_UNROLLED for (int i = 0; i < 4 * kIndependent; ++i) sum ^= x[i / 4][i % 4];
  return sum;
}

template <int kRegisters, Probe kProbe>
__global__ void __launch_bounds__(3 * kWarpgroup) PipeKernel(const Job job) {
  __shared__ __align__(1024) uint32_t matrix[kMatrixWords];
  for (uint32_t i = threadIdx.x; i < kMatrixWords; i += blockDim.x) matrix[i] = i * 2654435761U;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  Arch::FenceSharedForWgmma();
#endif
  Arch::Barrier();
  // The shuffle tells the compiler that a warp's lanes agree.
  const bool chains = __shfl_sync(~0U, static_cast<int>(threadIdx.x) / kWarpgroup, 0) < job.chains;
  const auto start = clock64();
  *job.sink = chains ? RunChains<kRegisters>(job, matrix) : RunProbe<kProbe>(job, matrix);
  atomicMax(job.cycles + (chains ? 0 : 1), static_cast<uint32_t>(clock64() - start));
}

Status StatusOf(cudaError_t error) {
  return error == cudaSuccess ? Status()
                              : UnavailableError("CUDA failed: ", cudaGetErrorString(error));
}

class Pipes {
 public:
  Pipes(const gpu::DeviceInfo& device, uint32_t* memory, bool quick)
      : device_(device), memory_(memory), quick_(quick) {}

  // For a chain of each warpgroup.
  template <int kRegisters>
  Result<double> Chain(int warpgroups, bool swizzled) const {
    const Job job{.chains = warpgroups, .chain_turns = quick_ ? 1 : 1000, .swizzled = swizzled};
    BIREME_ASSIGN_OR_RETURN(const auto cycles,
                            Run(PipeKernel<kRegisters, Probe::kImad>, job, warpgroups));
    return cycles[0] / static_cast<double>(job.chain_turns);
  }

  template <int kRegisters>
  Status PrintChains() const {
    for (const bool swizzled : {false, true}) {
      std::printf("| %d | %s |", 2 * kRegisters, swizzled ? "128 bytes" : "none");
      for (const int warpgroups : {1, 2, 3}) {
        BIREME_ASSIGN_OR_RETURN(const double cycles, Chain<kRegisters>(warpgroups, swizzled));
        std::printf(" %.1f |", cycles);
      }
      std::puts("");
    }
    return {};
  }

  // The chains have more turns, so that they outlast the probe.
  template <Probe kProbe>
  Status PrintProbe(const char* name) const {
    std::printf("| %s |", name);
    for (int chains = 0; chains <= (device_.wgmma ? 2 : 0); ++chains) {
      const Job job{
          .chains = chains, .chain_turns = quick_ ? 1 : 4000, .probe_turns = quick_ ? 1 : 50};
      BIREME_ASSIGN_OR_RETURN(const auto cycles, Run(PipeKernel<72, kProbe>, job, chains + 1));
      std::printf(" %.2f |",
                  cycles[1] / static_cast<double>(job.probe_turns * kRepeats * kIndependent));
    }
    std::puts("");
    return {};
  }

 private:
  // On every SM. The first run warms the caches.
  Result<std::array<uint32_t, 2>> Run(void (*kernel)(Job), Job job, int warpgroups) const {
    job.cycles = memory_;
    job.sink = memory_ + 2;
    job.far = memory_ + kL2Words;
    std::array<uint32_t, 2> cycles{};
    for (int run = 0; run < 2; ++run) {
      BIREME_RETURN_IF_ERROR(StatusOf(cudaMemset(job.cycles, 0, sizeof cycles)));
      kernel<<<device_.sms, warpgroups * kWarpgroup>>>(job);
      BIREME_RETURN_IF_ERROR(StatusOf(cudaGetLastError()));
    }
    BIREME_RETURN_IF_ERROR(
        StatusOf(cudaMemcpy(cycles.data(), job.cycles, sizeof cycles, cudaMemcpyDefault)));
    return cycles;
  }

  const gpu::DeviceInfo& device_;
  uint32_t* memory_;
  bool quick_;
};

Status PrintAll(const Pipes& pipes, bool wgmma) {
  if (wgmma) {
    std::puts(
        "Cycles in which every warpgroup runs a chain of five wgmmas. At 144 columns, what one "
        "takes "
        "beyond half of what two take is the cycle model's `--delay`.\n");
    std::puts("| Columns | Swizzle | 1 warpgroup | 2 | 3 |\n|---|---|---|---|---|");
    BIREME_RETURN_IF_ERROR(pipes.PrintChains<4>());
    BIREME_RETURN_IF_ERROR(pipes.PrintChains<48>());
    BIREME_RETURN_IF_ERROR(pipes.PrintChains<72>());
    BIREME_RETURN_IF_ERROR(pipes.PrintChains<104>());
    std::puts("");
  }
  std::puts(
      "Cycles for each instruction of one warp. Beside two chains the tensor cores are always "
      "busy: "
      "IMAD then gives `--slowdown`, and IMMA, which grows by nothing, by about one wgmma or by a "
      "chain, gives `--mma-waits-for`.\n");
  std::puts(
      "| Instruction | Alone | Beside 1 chain of 144 columns | Beside 2 |\n|---|---|---|---|");
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kImad>("IMAD"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kWide>("IMAD.WIDE"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kHigh>("IMAD.HI"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kLop3>("LOP3"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kAddAndLop3>("VIADD and LOP3"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kShared>("LDS.128"));
  BIREME_RETURN_IF_ERROR(pipes.PrintProbe<Probe::kMma>("IMMA, each after the last"));
  return pipes.PrintProbe<Probe::kL2>("LDG.128 from L2");
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): commands.h declares it, and is not for nvcc.
Status TimePipes(const gpu::DeviceInfo& device, bool quick) {
  void* memory = nullptr;
  BIREME_RETURN_IF_ERROR(
      StatusOf(cudaMalloc(&memory, sizeof(uint32_t) * kL2Words * (device.sms + 1))));
  Status status = PrintAll(Pipes(device, static_cast<uint32_t*>(memory), quick), device.wgmma);
  cudaFree(memory);
  return status;
}

}  // namespace bireme::check
