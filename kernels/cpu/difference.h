// The difference of two blocks of limbs, as a factor.
#pragma once

#include "kernels/cpu/lanes.h"

namespace bireme::cpu {

// x - y, for blocks of G limbs. A balanced factor has room for the difference of two limbs. An
// unsigned one has not, so the difference is `digit`, less 2^(G W) in the lanes that `borrow`
// marks.
template <class L, int G>
struct Difference {
  using V = L::V;

  Difference() = default;
  BIREME_INLINE Difference(const V* x, const V* y) {
    if constexpr (L::kBalanced) {
      BIREME_UNROLL for (int g = 0; g < G; ++g) digit[g] = x[g] - y[g];
    } else {
      V carry{};
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        const V limb = x[g] - y[g] + carry;
        digit[g] = L::Digit(limb);
        carry = L::Carry(limb);
      }
      borrow = L::IsNegative(carry);
    }
  }

  V digit[G];
  [[no_unique_address]] L::Mask borrow;
};

}  // namespace bireme::cpu
