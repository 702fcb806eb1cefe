// Lane types: the limb arithmetic over which the kernels are written once.
//
// A lane type L has a vector of limbs V, a column accumulator Column, and:
//   Open(x)                 a column that holds x
//   MultiplyAdd(c, next, a, b)  adds a b to column c; it may put the high half straight into `next`
//   Add(c, x)               adds x to column c
//   Low(c), High(c)         c's share of its own column and of the next
//   Digit(x), Carry(x)      x = Digit + Carry * 2^kBits
//   Quotient(x, k)          x k mod 2^kBits, fit to be a factor
//   Cancel(x, q, m0)        (x + q m0) / 2^kBits, where the division is exact
//   EqualMask(x, value)     all ones where they are equal, hidden from the optimiser
//   kMaxTerms               how many products a column can hold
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

#define BIREME_INLINE [[gnu::always_inline]] inline
#ifdef __clang__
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
  BIREME_INLINE static V Quotient(V x, V k) { return Isa::AddLow(V{}, x, k); }
  // The low digits of x and q m0 add up to 0 or 2^52, so the low product is never computed.
  BIREME_INLINE static V Cancel(V x, V q, V m0) { return Isa::AddHigh(Carry(x + kMask), q, m0); }
};

// Balanced 29-bit limbs for AVX2. Isa::Multiply takes the signed low 32 bits of each factor.
template <class Isa>
struct Lanes29 : Isa {
  using V = Isa::V;
  using Column = V;
  static constexpr int kBits = 29;
  static constexpr int kMaxTerms = 127;  // Of at most 2^56 each.
  static constexpr bool kBalanced = true;

  BIREME_INLINE static Column Open(V x) { return x; }
  BIREME_INLINE static void MultiplyAdd(Column& c, Column& /*next*/, V a, V b) {
    c = Isa::Pin(c + Isa::Multiply(a, b));  // Or the compiler regroups the sum and spills.
  }
  BIREME_INLINE static void Add(Column& c, V x) { c += x; }
  BIREME_INLINE static V Low(Column c) { return c; }
  BIREME_INLINE static V High(Column /*c*/) { return V{}; }
  BIREME_INLINE static V Digit(V x) { return ((x + kHalf) & (2 * kHalf - 1)) - kHalf; }
  BIREME_INLINE static V Carry(V x) { return FloorShift(x + kHalf); }
  // Only the low 32 bits of a factor count, so a 32-bit sign extension is enough.
  BIREME_INLINE static V Quotient(V x, V k) {
    return Isa::ShiftRightSigned32(Isa::Multiply(x, k << (32 - kBits)), 32 - kBits);
  }
  BIREME_INLINE static V Cancel(V x, V q, V m0) { return FloorShift(x + Isa::Multiply(q, m0)); }

 private:
  static constexpr Limb kHalf = Limb{1} << (kBits - 1);
  // AVX2 has no signed 64-bit shift: add 2^63, shift, and take the offset away.
  BIREME_INLINE static V FloorShift(V x) {
    return Isa::ShiftRightUnsigned(x + INT64_MIN, kBits) - (Limb{1} << (63 - kBits));
  }
};

// Stops loads through x from being hoisted out of a loop and spilled.
template <class V>
BIREME_INLINE const V* OpaquePointer(const V* x) {
  asm volatile("" : "+r"(x));
  return x;
}

// A squaring calls its side work once for each limb, to fill execution slots that it leaves idle.
struct NoSideWork {
  BIREME_INLINE void operator()(int /*limb*/) const {}
};

}  // namespace bireme::cpu
