// A number's square from the squares of its blocks, and of their differences. See karatsuba.h for
// the running sum. With D_i for the square of block X_i,
//
//   2 X_i X_j = D_i + D_j - (X_i - X_j)^2
//
// and a block's square takes little more than half the products of a tile.
#pragma once

#include "kernels/cpu/difference.h"

namespace bireme::cpu {

// From blocks 0 to B of a running sum over B blocks, writes its other blocks: the whole sum, less
// what has dropped out of the run.
template <class V, int N, int G>
BIREME_INLINE void CompleteRunningSum(V* t) {
  BIREME_NO_UNROLL for (V* block = t + N; block != t;) {
    block -= G;
    BIREME_UNROLL for (int g = 0; g < G; ++g) block[N + g] = t[N + g] - block[g];
  }
}

// For N limbs, in blocks of S.
template <class L, int N, int S>
class BlockSquare {
 public:
  using V = L::V;
  static_assert(N % S == 0);

  // t = a a, by columns.
  BIREME_INLINE static void Compute(V* t, const V* a) {
    BIREME_UNROLL for (int g = 0; g < S; ++g) t[g] = V{};
    BIREME_NO_UNROLL for (ptrdiff_t i = 0; i < N; i += S) {
      Block x;
      BIREME_UNROLL for (int g = 0; g < S; ++g) x.digit[g] = L::Pin(a[i + g]);
      Add</*IsDifference=*/false>(t + i, x);
    }
    CompleteRunningSum<V, N, S>(t);
    BIREME_NO_UNROLL for (ptrdiff_t j = S; j < N; j += S) {
      BIREME_NO_UNROLL for (ptrdiff_t i = 0; i < j; i += S) {
        Add</*IsDifference=*/true>(t + i + j, Block(a + i, a + j));
      }
    }
  }

 private:
  using Block = Difference<L, S>;

  // Columns that are summed at once. IFMA needs many, since its addition has a product's latency.
  static constexpr int kStrip = L::kBalanced ? 1 : S;

  // Takes the square of a difference from t, or adds that of a block to the running sum there.
  template <bool IsDifference>
  BIREME_INLINE static void Add(V* t, const Block& x) {
    V spill{};
    BIREME_UNROLL for (int first = 0; first < 2 * S; first += kStrip) {
      V half[kStrip + 1];  // The terms above the diagonal.
      BIREME_UNROLL for (int g = 0; g <= kStrip; ++g) half[g] = g == 0 ? spill : V{};
      BIREME_UNROLL for (int j = 0; j < S; ++j) {
        BIREME_UNROLL for (int g = 0; g < kStrip; ++g) {
          const int i = first + g - j;
          if (i >= 0 && i < j) L::MultiplyAdd(half[g], half[g + 1], x.digit[i], x.digit[j]);
        }
      }
      BIREME_UNROLL for (int at = first; at < first + kStrip; ++at) {
        const V column = Column<IsDifference>(x, at, half[at - first]);
        t[at] = IsDifference ? t[at] - column : t[at % S] + column;
      }
      spill = half[kStrip];
    }
  }

  template <bool IsDifference>
  BIREME_INLINE static V Column(const Block& x, int at, V half) {
    const V limb = x.digit[at / 2];
    if constexpr (L::kBalanced) {
      return at % 2 == 0 ? half + half + L::Multiply(limb, limb) : half + half;
    } else {
      if (IsDifference && at >= S) {  // (x - B)^2 = x^2 - 2 B (x - B / 2)
        const Limb middle = at == 2 * S - 1 ? Limb{1} << (L::kBits - 1) : 0;
        half = L::SubtractIf(x.borrow, half, x.digit[at - S] - middle);
      }
      return at % 2 == 0 ? L::AddLow(half + half, limb, limb) : L::AddHigh(half + half, limb, limb);
    }
  }
};

}  // namespace bireme::cpu
