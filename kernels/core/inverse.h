// Modular inversion in constant time.
#pragma once

#include "kernels/core/nat.h"

namespace bireme {

struct Inverse {
  Nat value;  // Meaningless unless it exists.
  Choice exists;
};

// Returns 1/x mod m. Requires: m is odd, m > 1 and x < m. Both are secret.
Inverse Invert(const Nat& x, const Nat& m);

}  // namespace bireme
