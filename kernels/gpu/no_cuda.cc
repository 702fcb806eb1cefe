// Stands in for cuda_device.cu in a build without nvcc.
#include "kernels/gpu/device.h"

namespace bireme::gpu {

Result<Devices> FindCudaDevices() {
  return Status(HasNvidiaDeviceFile() ? Code::kUnavailable : Code::kNotFound,
                "this build was made without nvcc (install CUDA 12.4 or later, and build again)");
}

}  // namespace bireme::gpu
