// The entry points of the exponentiation kernels.
#pragma once

#include "kernels/gpu/launch.h"

namespace bireme::gpu {

// Its grid is blocks by primes.
using CudaKernel = void (*)(Launch, Pass);

// `shape` is an index into kShapes. The wgmma kernels are empty except on sm_90a.
CudaKernel CudaKernelFor(int shape);

}  // namespace bireme::gpu
