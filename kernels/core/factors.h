// An RSA private key as the arithmetic sees it.
#pragma once

#include <vector>

#include "kernels/core/nat.h"
#include "kernels/core/status.h"

namespace bireme {

inline constexpr size_t kMaxPrimes = 5;

struct Factor {
  Nat prime;
  Nat exponent;  // d mod (prime - 1)
};

// For test keys, whose primes are public. Requires: e is below 2^20, and coprime to prime - 1.
Factor FactorVarTime(Nat prime, Word e);

// n and e are public, and so are the lengths of the primes. The primes come in any order.
struct Factors {
  Nat n;
  Nat e;
  std::vector<Factor> list;
};

// Multiplies all primes but one.
Nat ProductOfOthers(std::span<const Factor> list, size_t left_out);

// Returns for each prime the number below n that is 1 modulo it and 0 modulo the others. A number
// is the sum of its residues times these. Fails unless n is the product of 2 to kMaxPrimes odd,
// pairwise coprime numbers above 1.
Result<std::vector<Nat>> CrtBasis(const Factors& factors);

}  // namespace bireme
