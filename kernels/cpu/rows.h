// Montgomery products by operand scanning, with the whole running sum in registers. It needs
// Lanes52 and the 32 registers of AVX-512, and wins up to 20 limbs.
#pragma once

#include "kernels/cpu/lanes.h"

namespace bireme::cpu {

// Works on exactly N limbs. See kernel.h for the ranges.
template <class Lanes, int N>
class Rows {
 public:
  using L = Lanes;
  using V = L::V;
  static constexpr int kStep = N;
  static constexpr int kMaxLimbs = N;
  static_assert(L::kBits == 52 && N % 2 == 0);

  Rows(const V* modulus, int /*limbs*/) : modulus_(modulus) {}

  BIREME_INLINE static constexpr int limbs() { return N; }

  [[gnu::noinline]] void Multiply(V* r, const V* a, const V* b) const {
    const V* const m = modulus_;
    V c[N + 1];
    BIREME_UNROLL for (int j = 0; j <= N; ++j) c[j] = V{};
    BIREME_NO_UNROLL for (int i = 0; i < N; ++i) {
      const V* const x = OpaquePointer(a);
      BIREME_UNROLL for (int j = 0; j < N; ++j) L::MultiplyAdd(c[j], c[j + 1], b[i], x[j]);
      ReduceRow(c, m, V{});
    }
    Finish(r, c);
  }

  template <class Side = NoSideWork>
  [[gnu::noinline]] void Square(V* r, const V* a, const Side& side = {}) const {
    const V* const m = modulus_;
    V t[2 * N + 1];
    V spill{};
    SquareStrip<0>(t, a, spill);
    SquareStrip<1>(t, a, spill);
    SquareStrip<2>(t, a, spill);
    SquareStrip<3>(t, a, spill);
    t[2 * N] = V{};
    const V* const columns = OpaquePointer(t);
    V c[N + 1];
    BIREME_UNROLL for (int j = 0; j <= N; ++j) c[j] = columns[j];
    BIREME_NO_UNROLL for (int i = 0; i < N; ++i) {
      ReduceRow(c, m, columns[N + 1 + i]);
      side(i);
    }
    Finish(r, c);
  }

 private:
  // A quarter of the columns of a a. High limbs are read last, as they leave Finish last.
  template <int Quarter>
  BIREME_INLINE static void SquareStrip(V* t, const V* a, V& spill) {
    constexpr int kWidth = N / 2;
    constexpr int kFirst = Quarter * kWidth;
    V c[kWidth + 1];
    BIREME_UNROLL for (int g = 0; g <= kWidth; ++g) c[g] = g == 0 ? spill : V{};
    BIREME_UNROLL for (int j = 0; j < N; ++j) {
      BIREME_UNROLL for (int g = 0; g < kWidth; ++g) {
        const int i = kFirst + g - j;
        if (i >= 0 && i < j) L::MultiplyAdd(c[g], c[g + 1], a[i], a[j]);
      }
    }
    BIREME_UNROLL for (int g = 0; g < kWidth; ++g) {
      const V limb = a[(kFirst + g) / 2];
      t[kFirst + g] = (kFirst + g) % 2 == 0 ? L::AddLow(c[g] + c[g], limb, limb)
                                            : L::AddHigh(c[g] + c[g], limb, limb);
    }
    spill = c[kWidth];
  }

  // c = (c + q m) / 2^52, with `next` as the new top column. One row is long enough to hide the
  // latency of the next quotient digit.
  BIREME_INLINE static void ReduceRow(V* c, const V* modulus, V next) {
    const V* const m = OpaquePointer(modulus);
    const V q = L::Quotient(c[0], modulus[N]);
    const V carry = L::Cancel(c[0], q, m[0]);
    BIREME_UNROLL for (int j = 1; j < N; ++j) L::MultiplyAdd(c[j], c[j + 1], q, m[j]);
    c[1] += carry;
    // Through Open, because clang makes a plain copy a memmove.
    BIREME_UNROLL for (int j = 0; j < N; ++j) c[j] = L::Open(c[j + 1]);
    c[N] = next;
  }

  BIREME_INLINE static void Finish(V* r, const V* c) {
    V carry{};
    BIREME_UNROLL for (int j = 0; j < N; ++j) {
      const V x = c[j] + carry;
      r[j] = L::Digit(x);
      carry = L::Carry(x);
    }
  }

  const V* modulus_;
};

}  // namespace bireme::cpu
