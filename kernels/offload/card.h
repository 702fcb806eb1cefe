// One device, and what the engine keeps for it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/offload/flight.h"

namespace bireme::offload {

struct Card {
  // It has several pipes, so that copies and the small kernels overlap the exponentiations.
  static Result<std::unique_ptr<Card>> Open(std::unique_ptr<gpu::Device> device,
                                            size_t cache_bytes);

  Card(std::unique_ptr<gpu::Device> opened, size_t cache_bytes)
      : device(std::move(opened)), cache(cache_bytes) {}

  const gpu::DeviceInfo& info() const { return device->info(); }

  // Among the kernels that have passed their self-test.
  std::optional<int> TensorShape(int set) const;
  std::optional<int> ChannelShape(int set) const;
  bool Serves(int set) const { return TensorShape(set) || ChannelShape(set); }

  // Runs all of the share on one shape, a launch at a time, and stops at any failure. For tests
  // and measurements, while nothing else uses the card.
  Status RunAlone(Share share, int shape, bool narrow, const RandomSource& random);

  std::unique_ptr<gpu::Device> device;
  TableCache cache;
  std::vector<Pipe> pipes;

  std::optional<gpu::Kernel> tensor_kernel;
  bool channel_kernel = false;
  size_t tensor_from = 0;  // See GpuOptions.

  // Since the last launch that passed.
  std::atomic<int> void_launches = 0;
  std::atomic<bool> short_of_memory = false;
};

}  // namespace bireme::offload
