// Scalar Montgomery arithmetic, for the work around the exponentiations.
#pragma once

#include "kernels/core/nat.h"

namespace bireme {

// Returns -1/x mod 2^64. Requires: x is odd.
Word NegatedInverse(Word x);

// A secret odd modulus m > 1, with R = 2^(64 * its words). Operands have m's number of words and
// are below m; so are results.
class Modulus {
 public:
  explicit Modulus(Nat m);

  const Nat& value() const { return m_; }
  size_t r_bits() const { return m_.words().size() * kWordBits; }

  // x may have any length.
  Nat Reduce(ConstWords x) const;
  Nat Add(Nat a, ConstWords b) const;
  Nat Multiply(ConstWords a, ConstWords b) const;
  // Returns a * b / R. One of the two may be any number below R.
  Nat MontgomeryMultiply(ConstWords a, ConstWords b) const;
  // Returns 2^exponent. The exponent is public.
  Nat PowerOfTwo(size_t exponent) const;

 private:
  Nat m_;
  Word negated_inverse_;
  Nat r_;          // R mod m
  Nat r_squared_;  // R^2 mod m
};

}  // namespace bireme
