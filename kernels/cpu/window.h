// Exponentiation by fixed windows, with a secret exponent in each lane.
#pragma once

#include "kernels/cpu/lanes.h"

namespace bireme::cpu {

// A share of a table lookup: Count entries, one limb a call. Every entry is read whatever the
// index. The entries and the result are packed.
template <class K, int Count>
class Lookup {
 public:
  using V = K::V;

  // The share that starts at entry 0 must come first. Shares may overlap.
  BIREME_INLINE Lookup(const K& kernel, V* result, const V* table, int first, V index)
      : kernel_(kernel),
        result_(result),
        entries_(table + first * words()),
        keep_(V{} - (first > 0 ? 1 : 0)) {
    BIREME_UNROLL for (int e = 0; e < Count; ++e) masks_[e] = K::L::EqualMask(index, first + e);
  }

  BIREME_INLINE void operator()(size_t limb) const {
    if (limb % K::L::kPacked != 0) return;
    const size_t word = limb / K::L::kPacked;
    V x = result_[word] & keep_;
    BIREME_UNROLL for (int e = 0; e < Count; ++e) x |= entries_[e * words() + word] & masks_[e];
    result_[word] = x;
  }

 private:
  BIREME_INLINE size_t words() const { return kernel_.limbs() / K::L::kPacked; }

  const K& kernel_;
  V* result_;
  const V* entries_;
  V keep_;
  V masks_[Count];
};

// Returns `Bits` bits of each lane's exponent, from bit `at` up.
template <class L, int Bits>
BIREME_INLINE L::V ExponentDigit(const typename L::V* words, int at) {
  const int shift = at % 64;
  const int here = 64 - shift < Bits ? 64 - shift : Bits;
  const typename L::V low = (words[at / 64] >> shift) & ((1 << here) - 1);
  return low | (words[at / 64 + 1] & ((1 << (Bits - here)) - 1)) << here;
}

// See Kernel::power. Each of a window's squarings carries a share of its table lookup, on
// execution ports that the multiplications leave idle.
template <int Bits, class K>
void WindowedPower(const K& k, typename K::V* x, const typename K::V* exponent, int exponent_bits,
                   typename K::V* table) {
  using L = K::L;
  using V = K::V;
  static_assert(K::kStep % L::kPacked == 0);
  constexpr int kEntries = 1 << Bits;
  constexpr int kShare = (kEntries + Bits - 1) / Bits;
  const int n = k.limbs();
  const auto entry = [&](int i) { return table + i * n; };
  const auto share = [&](V* result, V digit, int part) {
    const int first = (part + 1) * kShare < kEntries ? part * kShare : kEntries - kShare;
    return Lookup<K, kShare>(k, result, table, first, digit);
  };

  for (int i = 0; i < n; ++i) entry(1)[i] = x[i];
  for (int i = 2; i < kEntries; i += 2) {
    k.Square(entry(i), entry(i / 2));
    k.Multiply(entry(i + 1), entry(i), x);
  }
  L::Pack(table, kEntries * n);

  int at = (exponent_bits - 1) / Bits * Bits;
  for (int part = 0; part < Bits; ++part) {
    const auto top = share(x, ExponentDigit<L, Bits>(exponent, at), part);
    for (int i = 0; i < n; ++i) top(i);
  }
  L::Unpack(x, n);
  V* const factor = entry(kEntries);
  for (at -= Bits; at >= 0; at -= Bits) {
    const V digit = ExponentDigit<L, Bits>(exponent, at);
    for (int part = 0; part < Bits; ++part) k.Square(x, x, share(factor, digit, part));
    L::Unpack(factor, n);
    k.Multiply(x, x, factor);
  }
}

}  // namespace bireme::cpu
