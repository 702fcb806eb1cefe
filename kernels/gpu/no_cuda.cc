// Stands in for cuda_device.cu in a build without nvcc.
#include "kernels/gpu/device.h"

namespace bireme::gpu {

Result<Devices> FindCudaDevices() {
  return UnavailableError("this build was made without nvcc (install CUDA 13, and build again)");
}

}  // namespace bireme::gpu
