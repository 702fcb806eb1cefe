#include <utility>

#include "kernels/gpu/cuda_arch.cuh"
#include "kernels/gpu/cuda_kernels.h"
#include "kernels/gpu/exponentiate.h"

namespace bireme::gpu {
namespace {

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool kHasWgmma = true;
#else
constexpr bool kHasWgmma = false;
#endif

template <int kShape>
constexpr int kThreads = 32 * kShapes[kShape].warps;
template <int kShape>
constexpr int kBlocksPerSm = kShapes[kShape].blocks_per_sm;

template <int kShape>
__global__ void __launch_bounds__(kThreads<kShape>, kBlocksPerSm<kShape>)
    ExponentiateKernel(const __grid_constant__ Launch launch, Pass pass) {
  extern __shared__ __align__(128) uint32_t shared[];
  if constexpr (kHasWgmma || kShapes[kShape].kernel != Kernel::kWgmma) {
    Exponentiate<CudaArch, kShape>(launch, pass, static_cast<int>(blockIdx.x),
                                   static_cast<int>(blockIdx.y), shared);
  }
}

template <int... kShape>
CudaKernel Choose(int shape, std::integer_sequence<int, kShape...> /*all*/) {
  return std::array<CudaKernel, sizeof...(kShape)>{ExponentiateKernel<kShape>...}[shape];
}

}  // namespace

CudaKernel CudaKernelFor(int shape) {
  return Choose(shape, std::make_integer_sequence<int, kShapes.size()>());
}

}  // namespace bireme::gpu
