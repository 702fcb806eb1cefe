// RNS Montgomery products for a lone request: Kawamura's Cox-Rower, with the channels across the
// lanes, modulo two primes at once. docs/rns.md has the formulas and the bounds.
#pragma once

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/rns_layout.h"

namespace bireme::cpu {

// Works on C channels in each base. It needs eight lanes of Lanes52. Its "limbs" are the vectors of
// RnsLayout, and its "modulus" is their constants.
template <class Lanes, int C>
class CoxRower {
 public:
  // In a table of powers the primes have the even and the odd lanes, as their exponents have.
  struct L : Lanes {
    BIREME_INLINE static void Pack(Lanes::V* x, size_t limbs) {
      for (size_t i = 0; i < limbs; i += 2) Lanes::Transpose(x[i], x[i + 1]);
    }
    BIREME_INLINE static void Unpack(Lanes::V* x, size_t limbs) { Pack(x, limbs); }
  };
  using V = L::V;
  static constexpr RnsLayout kLayout{C};
  static constexpr int kStep = kLayout.number();
  static constexpr int kMaxLimbs = kStep;
  static_assert(C % 2 == 0 && sizeof(V) == RnsLayout::kLanes * sizeof(Limb));

  CoxRower(const V* constants, int /*limbs*/) : constants_(constants) {}

  BIREME_INLINE static constexpr int limbs() { return kStep; }

  [[gnu::noinline, gnu::flatten]] void Multiply(V* r, const V* x, const V* y) const {
    Product(r, x, y, NoSideWork());
  }

  template <class Side = NoSideWork>
  [[gnu::noinline, gnu::flatten]] void Square(V* r, const V* x, const Side& side = {}) const {
    Product(r, x, x, side);
  }

 private:
  // The vectors of one base. They alternate between the primes.
  static constexpr int kBase = kStep / 2;
  static constexpr ptrdiff_t kVectors = kLayout.row();
  static constexpr ptrdiff_t kLanes = RnsLayout::kLanes;

  // low + high 2^52, in each lane.
  struct Sum {
    BIREME_INLINE void Add(V a, V b) { L::MultiplyAdd(low, high, a, b); }
    V low{};
    V high{};
  };

  // The stages wait for each other, so the side work goes between them.
  template <class Side>
  BIREME_INLINE void Product(V* r, const V* x, const V* y, const Side side) const {
    const V* const a = OpaquePointer(constants_) + kLayout.base(0);
    const V* const b = OpaquePointer(constants_) + kLayout.base(1);
    const V* const key = OpaquePointer(constants_);
    Sum sums[kBase];
    V held[kBase];

    // In base a: the digits of q = -x y / p mod A.
    Each([&](int v) { sums[v] = Times(x[v], y[v]); });
    Reduce(held, sums, a);
    Each([&](int v) { sums[v] = Times(held[v], key[v]); });
    V digits[kBase];
    Reduce(digits, sums, a);
    Each([&](int v) { side(v); });

    // In base b: (x y + q p) / A. This q is too large by some A, which only adds multiples of p.
    Extend(sums, digits, b);
    Reduce(held, sums, b);
    Each([&](int v) { sums[v] = Times(x[kBase + v], y[kBase + v]); });
    V product[kBase];
    Reduce(product, sums, b);
    Each([&](int v) { sums[v] = Times(held[v], key[kBase + v]); });
    Each([&](int v) { sums[v].Add(product[v], b[kLayout.factor() + v / 2]); });
    Reduce(r + kBase, sums, b);
    Each([&](int v) { side(kBase + v); });

    // Back to base a, exactly. The Cox's column says how many times B the sum is too large.
    Extend(sums, r + kBase, a);
    V excess[2];
    BIREME_UNROLL for (int prime = 0; prime < 2; ++prime) {
      const V estimate = L::Lane(sums[kBase - 2 + prime].high, kLayout.cox() % kLanes);
      excess[prime] = (estimate + (Limb{1} << (RnsLayout::kCoxBits - 1))) >> RnsLayout::kCoxBits;
    }
    Each([&](int v) { sums[v].Add(excess[v % 2], a[kLayout.factor() + v / 2]); });
    Reduce(r, sums, a);
  }

  // The digits times the base's matrix, by Winograd's inner product (1968), which takes half the
  // multiplications: u e + v f = (u + f) (v + e) - u v - e f. The sums start from the last term,
  // and a column of zeros gives the one before.
  BIREME_INLINE static void Extend(Sum* sums, const V* digits, const V* base) {
    Each([&](int v) {
      sums[v] = {base[kLayout.start() + v / 2], base[kLayout.start() + kVectors + v / 2]};
    });
    const Limb* digit = reinterpret_cast<const Limb*>(OpaquePointer(digits));
    const V* row = base + kLayout.matrix();
    BIREME_NO_UNROLL for (int whole = 0; whole < C / kLanes; ++whole) {
      AddRows<kLanes>(sums, digit, row);
      digit += 2 * kLanes;
      row += kLanes * kVectors;
    }
    AddRows<C % kLanes>(sums, digit, row);
    constexpr int kZeros = (kLayout.cox() + 1) % kLanes;
    BIREME_UNROLL for (int prime = 0; prime < 2; ++prime) {
      const Sum& last = sums[kBase - 2 + prime];
      const Sum extra = {L::Lane(last.low, kZeros), L::Lane(last.high, kZeros)};
      BIREME_UNROLL for (int v = prime; v < kBase; v += 2) {
        sums[v] = {sums[v].low - extra.low, sums[v].high - extra.high};
      }
    }
  }

  template <int Count>
  BIREME_INLINE static void AddRows(Sum* sums, const Limb* digit, const V* rows) {
    BIREME_UNROLL for (int i = 0; i < Count; i += 2) {
      const V u[2] = {V{} + digit[i], V{} + digit[kLanes + i]};
      const V w[2] = {V{} + digit[i + 1], V{} + digit[kLanes + i + 1]};
      BIREME_UNROLL for (int v = 0; v < kVectors; ++v) {
        const V e = L::Pin(rows[i * kVectors + v]);
        const V f = L::Pin(rows[(i + 1) * kVectors + v]);
        sums[2 * v].Add(u[0] + f, w[0] + e);
        sums[2 * v + 1].Add(u[1] + f, w[1] + e);
      }
    }
  }

  BIREME_INLINE static void Each(const auto& step) {
    BIREME_UNROLL for (int v = 0; v < kBase; ++v) step(v);
  }

  BIREME_INLINE static Sum Times(V a, V b) {
    Sum product;
    product.Add(a, b);
    return product;
  }

  // sums / 2^52 modulo the base's channels. That exceeds the plain quotient by a modulus at most.
  BIREME_INLINE static void Reduce(V* r, Sum* sums, const V* base) {
    Each([&](int v) {
      const V low = sums[v].low;
      sums[v] = {L::Quotient(low, base[kLayout.inverses() + v / 2]),
                 sums[v].high + L::Carry(low + L::kMask)};
    });
    Each([&](int v) { r[v] = L::AddHigh(sums[v].high, sums[v].low, base[v / 2]); });
  }

  const V* constants_;
};

}  // namespace bireme::cpu
