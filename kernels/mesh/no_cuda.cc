// Stands in for cuda_grid.cu in a build without nvcc.
#include "kernels/mesh/grid.h"

namespace bireme::mesh {

Result<std::unique_ptr<Grid>> LoadOnGpu(const Launch& /*launch*/, int /*gpu*/) {
  return UnavailableError(
      "this build was made without nvcc (install CUDA 12.4 or later, and build again)");
}

}  // namespace bireme::mesh
