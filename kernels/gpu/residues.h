// The arithmetic within one residue channel, which both kernels share.
//
// The kernels are templates over an Arch: cuda_arch.cuh on a GPU, and its twin
// kernels/emulator/host_arch.h. A::V is a 32-bit register of each thread. Nothing can branch on
// one, and +, * and << must not overflow; the emulator checks that.
#pragma once

#include "kernels/gpu/qualifiers.h"
#include "kernels/rns/layout.h"

namespace bireme::gpu {

template <class A, bool kTrim>
struct Residues {
  using V = A::V;
  using V64 = A::V64;
  // What a matrix product gives for one slot: the sums of its four byte columns.
  using Sums = V[4];

  // All ones if x < y. Requires: both are below 2^31.
  static BIREME_DEVICE V Less(V x, V y) {
    return A::Opaque(A::SubtractWrapping(0U, A::SubtractWrapping(x, y) >> 31));
  }
  static BIREME_DEVICE V Equal(V x, V y) { return Less(x ^ y, 1U); }

  // The sums stand for Low + 2^16 High.
  static BIREME_DEVICE V Low(const Sums& s) { return s[0] + (s[1] << 8); }
  // Left to itself, ptxas gives nearly all these shifts to the multiplier, which is the busier
  // pipe.
  static BIREME_DEVICE V High(const Sums& s) { return s[2] + A::ShiftByRotating(s[3], 8); }

  // Returns x / 2^32 mod m, at most x / 2^32 + m. For these moduli -1/m mod 2^32 is m + 2.
  static BIREME_DEVICE V Reduce(V64 x, V m) {
    return A::MultiplyAddHigh(A::MultiplyWrapping(A::Low(x), m + 2U), m, x);
  }

  // Step 1 of a product, in base b: the residue that the first conversion turns into q p.
  static BIREME_DEVICE V ProductInB(V x, V y, V m) { return Reduce(A::MultiplyWide(x, y), m); }

  // Step 3, in base a: (x y + q p) / B. The join of the sums takes no multiplier and no carry.
  static BIREME_DEVICE V ProductInA(V x, V y, const Sums& qp, V m) {
    const V low = Low(qp);
    const V high = High(qp) + (low >> 16);
    return ReduceInA(A::MultiplyWide(x, y) + A::Pair(A::LowHalves(low, high), high >> 16), m);
  }

  // Step 4: the high half is alpha, the times that A is too many in the second conversion's sum.
  static BIREME_DEVICE V Estimate(V low) { return low + rns::kEstimateOffset; }

  // Step 5: (low + 2^16 high) / 2^16 mod m. That division is a multiplication by (m + 1) / 2^16.
  static BIREME_DEVICE V Fold(V low, V high, V m) {
    return (low & 0xFFFFU) * ((m + 1U) >> 16) + (high + (low >> 16));
  }

  // An input's residue in base a. Its matrix is so tall that Low and High could overflow.
  static BIREME_DEVICE V Entered(const Sums& s, V m) {
    const V64 low = A::Wide(s[0]) + (A::Wide(s[1]) << 8);
    return ReduceInA(low + (A::Wide(s[2]) << 16) + (A::Wide(s[3]) << 24), m);
  }

  // Loads a tile of K cores from shared memory, as one operand register for each.
  template <int kStride, int K>
  static BIREME_DEVICE void LoadTile(V (&cores)[K], const uint32_t* tile) {
    constexpr int kFours = K & ~3;
    BIREME_UNROLLED for (int k = 0; k < kFours; k += 4) {
      A::template LoadCores<4, kStride>(cores + k, tile + k * kStride);
    }
    if constexpr ((K & 2) != 0) {
      A::template LoadCores<2, kStride>(cores + kFours, tile + kFours * kStride);
    }
    if constexpr ((K & 1) != 0) {
      A::template LoadCores<1, kStride>(cores + K - 1, tile + (K - 1) * kStride);
    }
  }

 private:
  static BIREME_DEVICE V ReduceInA(V64 x, V m) {
    const V r = Reduce(x, m);
    if constexpr (kTrim) return A::Min(r, A::SubtractWrapping(r, m));
    return r;
  }
};

}  // namespace bireme::gpu
