// Montgomery products of one number, with its limbs across the lanes. For a lone request they take
// a fifth of the time of a kernel whose other lanes are idle.
#pragma once

#include "kernels/cpu/lanes.h"

namespace bireme::cpu {

// See Kernel::multiply. For any number of limbs that fits so many vectors of Lanes52.
template <class L, int Vectors>
void MultiplyAcross(Limb* r, const Limb* a, const Limb* b, Moduli moduli) {
  using V = L::V;
  constexpr int kLanes = sizeof(V) / sizeof(Limb);  // NOLINT(bugprone-sizeof-expression)
  const size_t size = moduli.size;
  alignas(V) Limb factor[Vectors * kLanes] = {};
  alignas(V) Limb modulus[Vectors * kLanes] = {};
  for (size_t i = 0; i < size; ++i) {
    factor[i] = a[i];
    modulus[i] = moduli.limbs[i];
  }
  const V* const x = AsVectors<L>(factor);
  const V* const m = AsVectors<L>(modulus);
  const V inverse = V{} + moduli.limbs[size];
  const V lowest = {-1};

  // Each row waits for its quotient digit, so the terms that do not need it are summed apart.
  V c[Vectors + 1];
  BIREME_UNROLL for (int v = 0; v < Vectors; ++v) c[v] = L::AddLow(V{}, x[v], V{} + b[0]);
  c[Vectors] = V{};
  BIREME_NO_UNROLL for (size_t i = 0; i < size; ++i) {
    const V digit = V{} + b[i];
    const V next = V{} + (i + 1 < size ? b[i + 1] : 0);
    const V q = L::Quotient(L::Lane(c[0], 0), inverse);
    const V carry = L::Carry(c[0] + L::kMask) & lowest;
    V terms[Vectors];
    BIREME_UNROLL for (int v = 0; v < Vectors; ++v) {
      terms[v] = L::AddLow(L::AddHigh(v == 0 ? carry : V{}, x[v], digit), x[v], next);
    }
    BIREME_UNROLL for (int v = 0; v < Vectors; ++v) c[v] = L::AddLow(c[v], m[v], q);
    BIREME_UNROLL for (int v = 0; v < Vectors; ++v) {
      c[v] = L::ShiftLanesDown(c[v], c[v + 1]) + L::AddHigh(terms[v], m[v], q);
    }
  }

  BIREME_UNROLL for (int v = 0; v < Vectors; ++v) AsVectors<L>(factor)[v] = c[v];
  const Limb* const columns = OpaquePointer(factor);
  Limb carry = 0;
  for (size_t i = 0; i < size; ++i) {
    carry += columns[i];
    r[i] = carry & L::kMask;
    carry >>= L::kBits;
  }
}

template <class L, int Vectors>
consteval Kernel MakeAcrossKernel() {
  return {
      .step = 1,
      .max_limbs = Vectors * sizeof(typename L::V) / sizeof(Limb),
      .multiply = MultiplyAcross<L, Vectors>,
      .square = [](Limb* r, const Limb* a, Moduli m) { MultiplyAcross<L, Vectors>(r, a, a, m); },
  };
}

// The lane type for the steps around those products: one limb of L at a time.
template <class L>
struct OneLane {
  using V = Limb;
  static constexpr int kBits = L::kBits;
  static constexpr bool kBalanced = false;

  BIREME_INLINE static V Digit(V x) { return x & L::kMask; }
  BIREME_INLINE static V Carry(V x) { return x >> kBits; }
  BIREME_INLINE static V EqualMask(V x, Limb value) {
    const V difference = x ^ value;
    return L::Hide((~difference & (difference - 1)) >> 63);
  }
  static void WipeRegisters() { L::WipeRegisters(); }
};

}  // namespace bireme::cpu
