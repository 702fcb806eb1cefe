// What `auto` is on a machine with a GPU.
#pragma once

#include <memory>
#include <string>

#include "kernels/core/engine.h"
#include "kernels/gpu/device.h"
#include "kernels/offload/options.h"

namespace bireme::offload {

// The engine sends few rows to the CPU and many to the GPUs. While those have more than they can
// take, or a key's tables are not yet there, callers compute on the CPU rather than wait. Whatever
// the GPUs cannot do, or fail to do, the CPU does: if none passes its self-test, this returns `cpu`
// itself.
Result<std::unique_ptr<Engine>> OpenHybrid(std::string gpu_name, gpu::Devices devices,
                                           std::unique_ptr<Engine> cpu, const GpuOptions& options,
                                           const RandomSource& random);

}  // namespace bireme::offload
