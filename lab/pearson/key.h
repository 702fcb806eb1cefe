// An RSA private key, as the powers that can be taken side by side.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/factors.h"
#include "lab/common/integer.h"

namespace bireme::lab::pearson {

// x -> x^exponent mod modulus.
struct PowerOf {
  Integer modulus;
  Integer exponent;
};

// What a machine must be built for, to take all of some powers in step.
struct Lengths {
  size_t modulus_bits;
  size_t steps;  // Even, so that a power ends in the base in which it began.
};

Lengths LengthsOf(std::span<const PowerOf> powers);

struct Key {
  // Two primes of bits / 2 each, and e = 65537. Requires: bits >= 32.
  static Key Generate(size_t bits, Random& random);
  // Fails unless n is the product of the primes.
  static Result<Key> From(const Factors& factors);

  // The number below n that has those residues, which need not be reduced.
  Integer Recombine(std::span<const Integer> residues) const;

  Integer n;
  Integer e;
  std::vector<PowerOf> halves;  // One for each prime, of which there may be more than two.
};

}  // namespace bireme::lab::pearson
