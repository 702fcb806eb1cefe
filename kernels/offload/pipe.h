// A stream, with the buffers for one launch at a time.
#pragma once

#include <memory>
#include <span>

#include "kernels/gpu/device.h"

namespace bireme::offload {

// For one thread at a time.
class Pipe {
 public:
  static Result<Pipe> Open(gpu::Device& device);

  gpu::Stream& stream() const { return *stream_; }

  // Returns the start of a buffer, which grows as needed and then loses its contents.
  Result<std::span<uint32_t>> Reserve(gpu::Place place, size_t words);

  // Returns a copy in device memory. It goes through pinned memory of our own, which, unlike the
  // driver's, can be wiped.
  Result<std::unique_ptr<gpu::Memory>> Upload(std::span<const uint32_t> words);

 private:
  Pipe(gpu::Device& device, std::unique_ptr<gpu::Stream> stream)
      : device_(&device), stream_(std::move(stream)) {}

  gpu::Device* device_;
  std::unique_ptr<gpu::Stream> stream_;
  std::unique_ptr<gpu::Memory> pinned_;
  std::unique_ptr<gpu::Memory> on_device_;
};

}  // namespace bireme::offload
