// The CPU engines' Power: one row per lane.
#pragma once

#include <memory>

#include "kernels/core/modulus.h"
#include "kernels/core/power.h"
#include "kernels/cpu/kernel.h"

namespace bireme::cpu {

// Requires: a modulus of at most kMaxModulusBits.
std::unique_ptr<Power> MakeLanePower(const InstructionSet& isa, const Modulus& modulus,
                                     const Nat& exponent, Exponent secrecy);

}  // namespace bireme::cpu
