// The computations that a kernel performs modulo one prime, as lists of steps.
#pragma once

#include <vector>

#include "kernels/core/nat.h"
#include "kernels/rns/step.h"

namespace bireme::rns {

using Schedule = std::vector<Step>;

// input ^ the secret exponent.
Schedule SecretPower();

// input ^ e. Requires: e > 0, and public.
Schedule PublicPower(const Nat& e);

// input ^ (1/e), blinded, if the secret exponent is 1/e - 1. Requires: e > 1, and public.
Schedule BlindedRoot(const Nat& e);

}  // namespace bireme::rns
