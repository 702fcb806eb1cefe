// A GPU made of plain C++, which runs the kernels' own source and checks their bounds. It is for
// testing: thousands of times slower than a real one.
#pragma once

#include "kernels/gpu/device.h"

namespace bireme::gpu {

// A small Hopper, whose throughput kernel has one warp to a block.
DeviceInfo EmulatedHopper();

std::unique_ptr<Device> MakeEmulatedDevice(const DeviceInfo& info = EmulatedHopper());

}  // namespace bireme::gpu
