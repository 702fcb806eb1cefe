// Decides what one launch takes, and how its blocks are shaped.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "kernels/gpu/device.h"
#include "kernels/gpu/shapes.h"
#include "kernels/offload/key.h"

namespace bireme::offload {

// Shapes are indices into gpu::kShapes.

bool Fits(int shape, const gpu::DeviceInfo& device);
// The first of that kernel and set, if it fits.
std::optional<int> ShapeFor(gpu::Kernel kernel, int set, const gpu::DeviceInfo& device);
// The rows of a full block.
size_t BlockRows(int shape, const gpu::DeviceInfo& device);
// The rows of one key that give every SM as many full blocks as it can hold.
size_t WaveRows(int shape, int primes, const gpu::DeviceInfo& device);

struct Plan {
  // Takes as many rows from the front as one launch should have. If the device is idle it prefers
  // many narrow blocks, which finish sooner, to a few full ones. Requires: the shape fits the
  // device, and all keys have its set and one layout, and are all checked or all not.
  static Plan Take(std::deque<Share>& waiting, int shape, const gpu::DeviceInfo& device, bool idle);

  size_t rows() const;

  int shape;
  int warps;
  int near;
  std::vector<Share> shares;
};

}  // namespace bireme::offload
