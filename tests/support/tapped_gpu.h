// An emulated GPU that a test can watch and disturb, and shorthand for the engines on top of it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "kernels/emulator/emulated_device.h"
#include "kernels/offload/gpu_engine.h"
#include "tests/support/gmp.h"

namespace bireme::test {

inline constexpr GpuOptions::Kernels kTensor = GpuOptions::Kernels::kTensor;

// It must outlive its device. Set the hooks while nothing runs.
class Tap {
 public:
  using StageHook = std::function<Status(gpu::Stage, const gpu::Launch&)>;

  std::unique_ptr<gpu::Device> MakeDevice(int index = 0,
                                          gpu::DeviceInfo info = gpu::EmulatedHopper());

  // All the memory that is allocated now.
  std::vector<std::span<uint32_t>> Allocations() const;

  // A failure that a hook returns is the device's. Only one of the first two runs at a time.
  StageHook before;
  StageHook after;
  std::function<Status()> on_allocate;
  std::function<Status()> on_wait;
  std::function<Status()> on_upload;
  // What the device's clock says of a power. Without this, the engine times no shape.
  std::function<double(const gpu::Launch&)> seconds;

  std::atomic<int> allocations = 0;
  std::atomic<int> uploads = 0;  // Of a short key's tables for one pass.
  // Of the operation's exponentiations.
  std::atomic<int> launches = 0;
  std::atomic<int> rows = 0;
  std::atomic<gpu::Kernel> last_kernel;

 private:
  class Device;
  class Memory;
  class Stream;

  std::mutex hook_mutex_;
  mutable std::mutex mutex_;
  std::set<gpu::Memory*> live_;
};

// Collects an engine's warnings.
class Warnings {
 public:
  GpuOptions Into(GpuOptions options);
  // Joined, a line each.
  std::string Take();

 private:
  std::mutex mutex_;
  std::string text_;
};

// `cuda` and `auto`, on these devices.
Result<std::unique_ptr<offload::GpuEngine>> OpenGpuOnly(const std::vector<Tap*>& taps,
                                                        const GpuOptions& options);
std::unique_ptr<Engine> OpenAuto(const std::vector<Tap*>& taps, const GpuOptions& options);

// A key whose powers the emulator takes quickly.
TestKey QuickKey();

struct RootOfKey {
  const Root& root;
  const TestKey& key;
};
// Runs random rows, `count` for each root. A row must have the right result or a failure and be
// zero; returns the failures.
std::vector<Status> RunRows(const std::vector<RootOfKey>& roots, size_t count);

}  // namespace bireme::test
