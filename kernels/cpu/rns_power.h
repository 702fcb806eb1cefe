// Powers modulo two primes at once, on the Cox-Rower kernel.
#pragma once

#include <optional>
#include <vector>

#include "kernels/cpu/ring.h"
#include "kernels/cpu/rns_bases.h"

namespace bireme::cpu {

// A kernel and its bases. Primes of one shape can share a call.
struct RnsShape {
  // None if the instruction set has no such kernel, or one so large that the lanes are faster.
  static std::optional<RnsShape> For(const InstructionSet& isa, size_t bits);

  bool operator==(const RnsShape&) const = default;

  const InstructionSet* isa;
  const Kernel* kernel;
  const RnsBases* bases;
};

// A prime, ready to enter the kernel. Each member is in residues.
struct RnsModulus {
  RnsModulus(const RnsShape& shape, const Modulus& p);

  Limbs constants;
  Limbs factor_squared;  // A^2 mod p
};

struct RnsTask {
  const RnsModulus* modulus;
  const LaneExponent* exponent;
  ConstWords base;  // Below the prime.
};

// Returns the powers, each below 64 times its prime. Requires: one task or two.
std::vector<Nat> RnsPowers(const RnsShape& shape, std::span<const RnsTask> tasks);

}  // namespace bireme::cpu
