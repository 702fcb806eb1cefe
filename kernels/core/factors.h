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

// n and e are public, and so are the lengths of the primes. The primes come in any order.
struct Factors {
  Nat n;
  Nat e;
  std::vector<Factor> list;
};

// Returns for each prime the number below n that is 1 modulo it and 0 modulo the others. A number
// is the sum of its residues times these. Fails unless n is the product of 2 to kMaxPrimes odd,
// pairwise coprime numbers above 1.
Result<std::vector<Nat>> CrtBasis(const Factors& factors);

}  // namespace bireme
