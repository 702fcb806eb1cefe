// What the RNS kernels are measured against: Montgomery's multiplication in 32-bit limbs.
#pragma once

#include "kernels/core/batch.h"
#include "kernels/core/nat.h"
#include "kernels/core/status.h"

namespace bireme::check {

// Returns each row to the power, modulo m, from GPU 0. It is constant time, with a thread for each
// number and a window of 4 bits, but neither blinds, recombines nor checks.
// Requires: m is odd, of at most 2048 bits; the rows are below it; the exponent is no longer.
Result<Batch> BaselinePowers(const Nat& m, const Nat& exponent, const Batch& rows);

// All that is in use on GPU 0, by any program.
Result<size_t> DeviceBytesInUse();

}  // namespace bireme::check
