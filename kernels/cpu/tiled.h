// Montgomery products by product scanning, in loops over register tiles: any lane type, any size.
// Small loops beat unrolled code, which overflows the CPU's cache of decoded instructions.
#pragma once

#include "kernels/cpu/lanes.h"

namespace bireme::cpu {

// Works in G x G tiles on any multiple of Step limbs up to MaxLimbs. With Step == MaxLimbs the size
// is a constant. See kernel.h for the ranges.
template <class Lanes, int G, int Step, int MaxLimbs>
class Tiled {
 public:
  using L = Lanes;
  using V = L::V;
  static constexpr int kStep = Step;
  static constexpr int kMaxLimbs = MaxLimbs;
  static_assert(Step % G == 0 && MaxLimbs % Step == 0);

  Tiled(const V* modulus, int limbs) : modulus_(modulus), limbs_(limbs) {}

  BIREME_INLINE int limbs() const { return Step == MaxLimbs ? MaxLimbs : limbs_; }

  [[gnu::noinline]] void Multiply(V* r, const V* a, const V* b) const {
    V t[2 * MaxLimbs];
    Product<false>(t, a, b);
    Reduce(r, t, NoSideWork());
  }

  template <class Side = NoSideWork>
  [[gnu::noinline]] void Square(V* r, const V* a, const Side& side = {}) const {
    V t[2 * MaxLimbs];
    Product<true>(t, a, a);
    Reduce(r, t, side);
  }

 private:
  using Column = L::Column;

  // A column gathers up to n terms of a b and n of q m. If it cannot hold both, the product's
  // carries are moved on first; if it cannot hold even one, they are moved as the terms arrive.
  static constexpr bool kCarryProduct = 2 * MaxLimbs > L::kMaxTerms;
  static constexpr bool kCarryTiles = MaxLimbs > L::kMaxTerms;
  static constexpr int kTilesPerCarry = L::kMaxTerms / G - 2;

  // 2G neighbouring columns, in registers.
  struct Window {
    Column c[2 * G];
    V high{};

    BIREME_INLINE Window() { BIREME_UNROLL for (Column& column : c) column = L::Open(V{}); }

    template <bool AboveDiagonal = false>
    BIREME_INLINE void AddTile(const V* x, const V* y) {
      V held[G];
      BIREME_UNROLL for (int j = 0; j < G; ++j) held[j] = y[j];
      BIREME_UNROLL for (int i = 0; i < G; ++i) {
        const V factor = x[i];
        BIREME_UNROLL for (int j = 0; j < G; ++j) {
          if (!AboveDiagonal || i < j) L::MultiplyAdd(c[i + j], c[i + j + 1], factor, held[j]);
        }
      }
    }

    // Adds tile i of x times tile k - i of y, for i in [first, end).
    BIREME_INLINE void AddTiles(const V* x, const V* y, int k, int first, int end) {
      if constexpr (kCarryTiles) {
        for (; end - first > kTilesPerCarry; first += kTilesPerCarry) {
          AddFewTiles(x, y, k, first, first + kTilesPerCarry);
        }
      }
      AddFewTiles(x, y, k, first, end);
    }

    // Call in order of g.
    BIREME_INLINE V Take(int g) {
      const V x = L::Low(c[g]) + high;
      high = L::High(c[g]);
      return g == 2 * G - 1 ? x + (high << L::kBits) : x;  // Only carries reach the last.
    }

    BIREME_INLINE void Advance() {
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        c[g] = c[g + G];
        c[g + G] = L::Open(V{});
      }
    }

   private:
    BIREME_INLINE void AddFewTiles(const V* x, const V* y, int k, int first, int end) {
      BIREME_NO_UNROLL for (int i = first; i < end; ++i) AddTile(&x[i * G], &y[(k - i) * G]);
      if constexpr (kCarryTiles) {
        BIREME_UNROLL for (int g = 0; g < 2 * G - 1; ++g) {
          const V low = L::Low(c[g]);
          L::Add(c[g + 1], L::High(c[g]) + L::Carry(low));
          c[g] = L::Open(L::Digit(low));
        }
      }
    }
  };

  // t = a b, by columns. A square adds the terms above the diagonal, doubles, and adds the
  // diagonal.
  template <bool IsSquare>
  BIREME_INLINE void Product(V* t, const V* a, const V* b) const {
    const int tiles = limbs() / G;
    Window w;
    V carry{};
    V diagonal_high{};
    BIREME_NO_UNROLL for (int pair = 0; pair < tiles; ++pair) {
      BIREME_UNROLL for (int odd = 0; odd < 2; ++odd) {
        const int k = 2 * pair + odd;
        const int first = k < tiles ? 0 : k - tiles + 1;
        if (IsSquare && odd == 0) w.template AddTile<true>(&a[pair * G], &a[pair * G]);
        w.AddTiles(a, b, k, first, IsSquare ? pair + odd : k - first + 1);
        BIREME_UNROLL for (int g = 0; g < G; ++g) {
          V x = w.Take(g);
          if (const int at = odd * G + g; IsSquare && at % 2 == 0) {
            Column diagonal = L::Open(x + x);
            Column next = L::Open(V{});
            L::MultiplyAdd(diagonal, next, a[pair * G + at / 2], a[pair * G + at / 2]);
            x = L::Low(diagonal);
            diagonal_high = L::High(diagonal) + L::Low(next);
          } else if (IsSquare) {
            x = x + x + diagonal_high;
          }
          t[k * G + g] = kCarryProduct ? L::Digit(x) + carry : x;
          carry = L::Carry(x);
        }
        w.Advance();
      }
    }
  }

  // r = (t + q m) / R. The low columns decide q, and the high ones give r.
  template <class Side>
  BIREME_INLINE void Reduce(V* r, V* t, const Side& side) const {
    const int tiles = limbs() / G;
    const V* const m = modulus_;
    V q[MaxLimbs];
    V carry{};
    BIREME_NO_UNROLL for (int k = 0; k < tiles; ++k) {
      Window w;  // A fresh one, so that these tiles overlap the previous turn's serial part.
      w.AddTiles(q, m, k, 0, k);
      BIREME_UNROLL for (int g = 0; g < G; ++g) L::Add(w.c[g], t[k * G + g]);
      const V* const low = OpaquePointer(m);
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        const V x = w.Take(g) + carry;
        const V digit = L::Quotient(x, L::ForQuotient(m[limbs()]));
        q[k * G + g] = digit;
        carry = L::Cancel(x, digit, low[0]);
        BIREME_UNROLL for (int j = 1; j < G; ++j) {
          L::MultiplyAdd(w.c[g + j], w.c[g + j + 1], digit, low[j]);
        }
        side(k * G + g);
      }
      BIREME_UNROLL for (int g = G; g < 2 * G; ++g) t[k * G + g] += w.Take(g);
    }
    Window w;
    BIREME_NO_UNROLL for (int k = tiles; k < 2 * tiles; ++k) {
      w.AddTiles(q, m, k, k - tiles + 1, tiles);
      BIREME_UNROLL for (int g = 0; g < G; ++g) {
        const V x = w.Take(g) + t[k * G + g] + carry;
        r[(k - tiles) * G + g] = L::Digit(x);
        carry = L::Carry(x);
      }
      w.Advance();
    }
  }

  const V* modulus_;
  int limbs_;
};

// A Tiled kernel for one size.
template <class L, int Limbs, int G>
using FixedTiled = Tiled<L, G, Limbs, Limbs>;

// A Tiled kernel for every size up to MaxLimbs, in steps of one tile.
template <class L, int MaxLimbs, int G>
using AnyTiled = Tiled<L, G, G, MaxLimbs>;

}  // namespace bireme::cpu
