// Montgomery products that trade multiplications for additions: Karatsuba's trick between every two
// blocks of a number (Weimerskirch and Paar, "Generalizations of the Karatsuba algorithm", 2006).
// With X_i and Y_i for blocks, and D_i = X_i Y_i,
//
//   X_i Y_j + X_j Y_i = (X_i - X_j) (Y_j - Y_i) + D_i + D_j
//
// so two tiles cost one. The D terms of a column of tiles are a run of neighbours, so they come
// from a running sum: its block k holds the low halves of D_0 to D_k, and the high halves of all
// but D_k.
#pragma once

#include "kernels/cpu/block_square.h"

namespace bireme::cpu {

// Works on exactly N limbs of a SIMD lane type, in tiles of G, and squares in blocks of S. See
// kernel.h for the ranges. A balanced column may wrap around on the way, but ends as the plain sum
// of its products. An unsigned one may end below zero, which its carry takes up.
template <class Lanes, size_t N, int G, int S>
class Karatsuba {
 public:
  using L = Lanes;
  using V = L::V;
  static constexpr int kStep = N;
  static constexpr int kMaxLimbs = N;
  static_assert(N % G == 0 && N / G >= 3 && N <= L::kMaxTerms);

  Karatsuba(const V* modulus, int /*limbs*/)
      : modulus_(modulus), inverse_(L::ForQuotient(modulus[N])) {
    Block* next = modulus_differences_;
    for (int k = 3; k < 2 * kBlocks; ++k) {
      for (int i = (k - 1) / 2; i > 0 && k - i < kBlocks; --i) {
        *next++ = Block(&modulus[(k - i) * G], &modulus[i * G]);
      }
    }
  }

  BIREME_INLINE static constexpr int limbs() { return N; }

  [[gnu::noinline]] void Multiply(V* r, const V* a, const V* b) const {
    V t[2 * N];
    Product(t, a, b);
    Reduce(r, t, NoSideWork());
  }

  template <class Side = NoSideWork>
  [[gnu::noinline]] void Square(V* r, const V* a, const Side& side = {}) const {
    V t[2 * N];
    BlockSquare<L, N, S>::Compute(t, a);
    Reduce(r, t, side);
  }

 private:
  using Block = Difference<L, G>;
  static constexpr int kBlocks = N / G;

  // 2G neighbouring columns, in registers.
  struct Window {
    V c[2 * G];

    BIREME_INLINE explicit Window(Limb low) {
      BIREME_UNROLL for (int g = 0; g < 2 * G; ++g) c[g] = V{} + (g < G ? low : 0);
    }
    BIREME_INLINE explicit Window(const V* low) {
      BIREME_UNROLL for (int g = 0; g < 2 * G; ++g) c[g] = g < G ? L::Open(low[g]) : V{};
    }

    BIREME_INLINE void AddRow(int i, V factor, const V* y, int first = 0) {
      BIREME_UNROLL for (int j = first; j < G; ++j) {
        L::MultiplyAdd(c[i + j], c[i + j + 1], factor, y[j]);
      }
    }

    BIREME_INLINE void AddTile(const V* x, const V* y) {
      V held[G];
      BIREME_UNROLL for (int j = 0; j < G; ++j) held[j] = y[j];
      BIREME_UNROLL for (int i = 0; i < G; ++i) AddRow(i, x[i], held);
    }

    // Adds (x - y) z. A borrow in either factor takes the other from the upper columns.
    BIREME_INLINE void AddTile(const V* x, const V* y, const Block& z) {
      V held[G];
      BIREME_UNROLL for (int j = 0; j < G; ++j) held[j] = L::Pin(z.digit[j]);
      if constexpr (L::kBalanced) {
        BIREME_UNROLL for (int i = 0; i < G; ++i) AddRow(i, x[i] - y[i], held);
      } else {
        V carry{};
        BIREME_UNROLL for (int i = 0; i < G; ++i) {
          const V limb = x[i] - y[i];
          AddRow(i, limb + carry, held);
          carry = L::Carry(limb + carry);
          c[G + i] = L::SubtractIf(z.borrow, c[G + i], limb);
        }
        const typename L::Mask borrow = L::IsNegative(carry);
        BIREME_UNROLL for (int j = 0; j < G; ++j) {
          c[G + j] = L::SubtractIf(borrow, c[G + j], held[j]);
        }
      }
    }

    // Ends a tile D_i that was opened on block i of a running sum, and opens the next block.
    BIREME_INLINE void StoreRunningSum(V* block) const {
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        block[g] = c[g];
        block[G + g] = c[g] + c[G + g];
      }
    }
  };

  // What one block of a reduction leaves to the next. It stays in registers if there are enough,
  // since a store can cost as much as a multiplication.
  struct Progress {
    V carry = V{} + L::kCarryBias;
    V owed[G] = {};  // To the next block's columns.
    V sum[G] = {};   // The start of the running sum's next block.
  };

  // A column of tiles starts at limb `at`. Of its pairs of blocks, this is where the lower block of
  // the innermost starts.
  BIREME_INLINE static size_t Innermost(size_t at) { return (at / G - 1) / 2 * G; }

  // t = a b, by columns.
  BIREME_INLINE static void Product(V* t, const V* a, const V* b) {
    BIREME_UNROLL for (int g = 0; g < G; ++g) t[g] = V{};
    BIREME_NO_UNROLL for (size_t i = 0; i < N; i += G) {
      Window diagonal(t + i);
      diagonal.AddTile(a + i, b + i);
      diagonal.StoreRunningSum(t + i);
    }
    CompleteRunningSum<V, N, G>(t);
    Window w(t + G);
    BIREME_NO_UNROLL for (size_t at = G; at < 2 * (N - G); at += G) {
      BIREME_UNROLL for (int g = 0; g < G; ++g) w.c[G + g] = t[at + G + g];
      BIREME_NO_UNROLL for (size_t i = at < N ? 0 : at - N + G, j = at - i; i < j; i += G, j -= G) {
        w.AddTile(a + i, a + j, Block(b + j, b + i));
      }
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        t[at + g] = w.c[g];
        w.c[g] = w.c[G + g];
      }
    }
    BIREME_UNROLL for (int g = 0; g < G; ++g) t[2 * (N - G) + g] = w.c[g];
  }

  // r = (t + q m) / R. Block k of q is not known until column k is summed, so the tiles of the
  // lowest blocks of q and m are taken singly, and the running sum starts from block 1.
  template <class Side>
  BIREME_INLINE void Reduce(V* r, V* t, const Side side) const {
    MakeRoom(t);
    const Block* next = modulus_differences_;
    V q[N];
    V sums[N + G];
    Progress so_far;
    Window lowest(L::kBias);
    BIREME_UNROLL for (int g = 0; g < G; ++g) lowest.c[g] += t[g];
    Solve</*IsLowest=*/true>(lowest, 0, so_far, q, sums, side);
    BIREME_NO_UNROLL for (size_t at = G; at < N; at += G) {
      Window w(L::kBias);  // A fresh one, so that its tiles overlap the previous turn's Solve.
      w.AddTile(q, modulus_ + at);
      const V* x = q + Innermost(at);
      BIREME_NO_UNROLL for (const V* y = q + at - Innermost(at); x != q; x -= G, y += G) {
        w.AddTile(x, y, *next++);
      }
      BIREME_UNROLL for (int g = 0; g < G; ++g) w.c[g] += t[at + g] + so_far.owed[g];
      Solve</*IsLowest=*/false>(w, at, so_far, q, sums, side);
    }

    V carry = so_far.carry;
    Window w(so_far.owed);
    BIREME_UNROLL for (int g = 0; g < G; ++g) {
      w.c[g] += L::kBias + L::kDigitBias;
      sums[N + g] = so_far.sum[g] + (L::kBias + L::kDigitBias);
    }
    BIREME_NO_UNROLL for (size_t at = 0; at < N; at += G) {
      BIREME_UNROLL for (int g = 0; g < G; ++g) w.c[G + g] = sums[N + g] - sums[at + G + g];
      const V* x = q + Innermost(N + at);
      BIREME_NO_UNROLL for (const V* y = q + N + at - Innermost(N + at); y != q + N;
                            x -= G, y += G) {
        w.AddTile(x, y, *next++);
      }
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        const V column = w.c[g] + t[N + at + g] + carry;
        r[at + g] = L::BiasedDigit(column);
        carry = L::BiasedCarry(column);
        w.c[g] = w.c[G + g];
      }
    }
  }

  // Finds the block of q at limb `at`, digit by digit. Each digit waits for the one before, so the
  // block's D term and the side work go in between.
  template <bool IsLowest, class Side>
  BIREME_INLINE void Solve(Window& w, size_t at, Progress& so_far, V* q, V* sums,
                           const Side& side) const {
    const V* const m = OpaquePointer(modulus_);
    const V* const block = OpaquePointer(m + at);
    Window diagonal(so_far.sum);
    BIREME_UNROLL for (int g = 0; g < G; ++g) {
      const V column = w.c[g] + so_far.carry;
      const V digit = L::Quotient(column, inverse_);
      q[at + g] = digit;
      so_far.carry = L::BiasedCancel(column, digit, m[0]);
      w.AddRow(g, digit, m, 1);
      if (!IsLowest) diagonal.AddRow(g, digit, block);
      side(at + g);
    }
    BIREME_UNROLL for (int g = 0; g < G; ++g) {
      if (!IsLowest) sums[at + g] = diagonal.c[g];
      so_far.owed[g] = w.c[G + g] + diagonal.c[g];
      so_far.sum[g] = diagonal.c[g] + diagonal.c[G + g];
    }
  }

  // A column must hold its terms of a b, and as many of q m. Carries are moved on from any that
  // could not.
  BIREME_INLINE static void MakeRoom(V* t) {
    constexpr size_t kFirst = L::kMaxTerms / 2 - 1;
    if constexpr (kFirst < N) {
      BIREME_NO_UNROLL for (V* column = t + 2 * N - 2 - kFirst; column >= t + kFirst; --column) {
        column[1] += L::Carry(*column);
        *column = L::Digit(*column);
      }
    }
  }

  const V* modulus_;
  V inverse_;
  // For the pairs of blocks, in the order in which Reduce meets them.
  Block modulus_differences_[(kBlocks - 1) * (kBlocks - 2) / 2];
};

}  // namespace bireme::cpu
