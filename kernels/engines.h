// The one table of engines.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "kernels/core/engine.h"
#include "kernels/gpu/device.h"
#include "kernels/offload/options.h"

namespace bireme {

struct EngineEntry {
  std::string_view name;
  bool on_cpu;
  // Returns an engine that has passed its self-test. Fails with Unavailable, and the reason, if
  // this machine or this build cannot run it.
  Result<std::unique_ptr<Engine>> (*open)(const RandomSource&, const GpuOptions&);
};

// Fastest first.
std::span<const EngineEntry> Engines();

// "auto" is the fastest CPU engine of this machine, together with its GPUs as far as they work. Any
// other that is missing or fails is an error: no engine ever stands in for one that was named.
Result<std::unique_ptr<Engine>> OpenEngine(std::string_view name, const RandomSource& random,
                                           const GpuOptions& options = {});

// gpu::FindCudaDevices, with a deadline.
Result<gpu::Devices> FindGpus(const GpuOptions& options = {});

// The fastest CPU engine of this machine.
Result<std::unique_ptr<Engine>> OpenCpuEngine(const RandomSource& random);

}  // namespace bireme
