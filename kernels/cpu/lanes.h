// Lane types: the limb arithmetic over which the kernels are written once.
//
// A lane type L has a vector of limbs V, a column accumulator Column, and:
//   Open(x)                 a column that holds x
//   MultiplyAdd(c, next, a, b)  adds a b to column c; it may put the high half straight into `next`
//   Add(c, x)               adds x to column c
//   Low(c), High(c)         c's share of its own column and of the next
//   Digit(x), Carry(x)      x = Digit + Carry * 2^kBits
//   Quotient(x, ForQuotient(k))  x k mod 2^kBits, fit to be a factor
//   Cancel(x, q, m0)        (x + q m0) / 2^kBits, where the division is exact
//   EqualMask(x, value)     all ones where they are equal, hidden from the optimiser
//   kMaxTerms               how many products a column can hold
//   Pack(x, n), Unpack(x, n)  n limbs to and from their form in a table of powers, in place
//   kPacked                 how many limbs share a word there
//
// The SIMD lane types can also carry in biased form, where that is cheaper. A column starts from
// kBias and takes in a carry that is too large by kCarryBias, and so is the one that it gives to
// BiasedCancel. For BiasedDigit and BiasedCarry it starts from kBias + kDigitBias.
//
// The SIMD lane types take their few special instructions from a parameter, so that tests can run
// the same arithmetic on a CPU that lacks them.
//
// The linker keeps one copy of each inline function, whatever flags it was compiled with. So the
// headers that are compiled per instruction set hold only templates over a type local to that file,
// and use nothing from the standard library that generates code.
#pragma once

#include <cstdint>

#include "kernels/cpu/kernel.h"

#ifdef BIREME_KEEP_LOOPS  // For tests whose lanes would take minutes to compile unrolled.
#define BIREME_UNROLL
#elif defined(__clang__)
#define BIREME_UNROLL _Pragma("unroll")
#else
#define BIREME_UNROLL _Pragma("GCC unroll 128")
#endif
#define BIREME_NO_UNROLL _Pragma("GCC unroll 1")

namespace bireme::cpu {

// Unsigned 52-bit limbs for AVX-512 IFMA. Isa::AddLow and Isa::AddHigh add the low and the high 52
// bits of a product. They ignore bits 52 to 63 of a factor, so carries must be propagated first.
template <class Isa>
struct Lanes52 : Isa {
  using V = Isa::V;
  using Column = V;
  static constexpr int kBits = 52;
  static constexpr int kMaxTerms = 1000;  // Two halves each, of the 2^11 that fit.
  static constexpr bool kBalanced = false;
  static constexpr int kPacked = 1;
  static constexpr Limb kMask = (Limb{1} << kBits) - 1;

  BIREME_INLINE static Column Open(V x) { return x; }
  BIREME_INLINE static void MultiplyAdd(Column& c, Column& next, V a, V b) {
    c = Isa::AddLow(c, a, b);
    next = Isa::AddHigh(next, a, b);
  }
  BIREME_INLINE static void Add(Column& c, V x) { c += x; }
  BIREME_INLINE static V Low(Column c) { return c; }
  BIREME_INLINE static V High(Column /*c*/) { return V{}; }
  BIREME_INLINE static V Digit(V x) { return x & kMask; }
  BIREME_INLINE static V Carry(V x) { return x >> kBits; }
  BIREME_INLINE static V ForQuotient(V k) { return k; }
  BIREME_INLINE static V Quotient(V x, V k) { return Isa::AddLow(V{}, x, k); }
  // The low digits of x and q m0 add up to 0 or 2^52, so the low product is never computed.
  BIREME_INLINE static V Cancel(V x, V q, V m0) { return Isa::AddHigh(Carry(x + kMask), q, m0); }

  BIREME_INLINE static void Pack(V* /*x*/, size_t /*limbs*/) {}
  BIREME_INLINE static void Unpack(V* /*x*/, size_t /*limbs*/) {}

  static constexpr Limb kBias = 0;
  static constexpr Limb kCarryBias = 0;
  static constexpr Limb kDigitBias = 0;
  BIREME_INLINE static V BiasedDigit(V x) { return Digit(x); }
  BIREME_INLINE static V BiasedCarry(V x) { return Carry(x); }
  BIREME_INLINE static V BiasedCancel(V x, V q, V m0) { return Cancel(x, q, m0); }
};

// Balanced 29-bit limbs for AVX2. Isa::Multiply takes the signed low 32 bits of each factor.
template <class Isa>
struct Lanes29 : Isa {
  using V = Isa::V;
  using Column = V;
  static constexpr int kBits = 29;
  static constexpr int kMaxTerms = 127;  // Of at most 2^56 each.
  static constexpr bool kBalanced = true;
  static constexpr int kPacked = 2;
  static constexpr Limb kHalf = Limb{1} << (kBits - 1);
  struct Mask {};  // Differences need no borrow.

  BIREME_INLINE static Column Open(V x) { return x; }
  BIREME_INLINE static void MultiplyAdd(Column& c, Column& /*next*/, V a, V b) {
    c = Isa::Pin(c + Isa::Multiply(a, b));  // Or the compiler regroups the sum and spills.
  }
  BIREME_INLINE static void Add(Column& c, V x) { c += x; }
  BIREME_INLINE static V Low(Column c) { return c; }
  BIREME_INLINE static V High(Column /*c*/) { return V{}; }
  BIREME_INLINE static V Digit(V x) { return BiasedDigit(x + kHalf); }
  BIREME_INLINE static V Carry(V x) { return BiasedCarry(x + (INT64_MIN + kHalf)) - kCarryBias; }
  BIREME_INLINE static V ForQuotient(V k) { return k << (32 - kBits); }
  // Only the low 32 bits of a factor count, so a 32-bit sign extension is enough.
  BIREME_INLINE static V Quotient(V x, V k) {
    return Isa::ShiftRightSigned32(Isa::Multiply(x, k), 32 - kBits);
  }
  BIREME_INLINE static V Cancel(V x, V q, V m0) {
    return BiasedCancel(x + INT64_MIN, q, m0) - kCarryBias;
  }

  // AVX2 has no signed 64-bit shift, so a column is made too large by 2^63.
  static constexpr Limb kCarryBias = Limb{1} << (63 - kBits);
  static constexpr Limb kBias = INT64_MAX - kCarryBias + 1;
  static constexpr Limb kDigitBias = kHalf;
  BIREME_INLINE static V BiasedDigit(V x) { return (x & (2 * kHalf - 1)) - kHalf; }
  BIREME_INLINE static V BiasedCarry(V x) { return Isa::ShiftRightUnsigned(x, kBits); }
  BIREME_INLINE static V BiasedCancel(V x, V q, V m0) {
    return BiasedCarry(x + Isa::Multiply(q, m0));
  }

  // That halves the table, and the work of each lookup.
  BIREME_INLINE static void Pack(V* x, size_t limbs) {
    for (size_t i = 0; i < limbs / 2; ++i) x[i] = (x[2 * i] & UINT32_MAX) | x[2 * i + 1] << 32;
  }
  BIREME_INLINE static void Unpack(V* x, size_t limbs) {
    for (size_t i = limbs / 2; i-- > 0;) {  // A product with 1 extends the sign.
      x[2 * i + 1] = Isa::Multiply(Isa::ShiftRightUnsigned(x[i], 32), V{} + 1);
      x[2 * i] = Isa::Multiply(x[i], V{} + 1);
    }
  }
};

template <class L>
BIREME_INLINE L::V* AsVectors(Limb* x) {
  return reinterpret_cast<L::V*>(x);
}
template <class L>
BIREME_INLINE const L::V* AsVectors(const Limb* x) {
  return reinterpret_cast<const L::V*>(x);
}

// Stops loads through x from being hoisted out of a loop and spilled.
template <class V>
BIREME_INLINE const V* OpaquePointer(const V* x) {
  asm volatile("" : "+r"(x));
  return x;
}

// A squaring calls its side work once for each limb, to fill execution slots that it leaves idle.
struct NoSideWork {
  BIREME_INLINE void operator()(size_t /*limb*/) const {}
};

}  // namespace bireme::cpu
