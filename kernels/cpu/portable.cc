// One lane of 64-bit integers, for any 64-bit CPU whose multiplier takes constant time.
#include "kernels/core/secret.h"
#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/tiled.h"

namespace bireme::cpu {
namespace {

// Balanced 58-bit limbs, summed in 128 bits. See lanes.h for the operations.
struct Lanes58 {
  using V = Limb;
  using Column = __int128_t;
  static constexpr int kBits = 58;
  static constexpr int kMaxTerms = 112;  // Each adds 2^56 to High, and each Low up to 2^58.
  static constexpr bool kBalanced = true;
  static constexpr int kPacked = 1;

  BIREME_INLINE static Column Open(V x) { return x; }
  BIREME_INLINE static void MultiplyAdd(Column& c, Column& /*next*/, V a, V b) {
    c += Column{a} * b;
  }
  BIREME_INLINE static void Add(Column& c, V x) { c += x; }
  BIREME_INLINE static V Low(Column c) { return static_cast<V>(c) & ((V{1} << kBits) - 1); }
  BIREME_INLINE static V High(Column c) { return static_cast<V>(c >> kBits); }
  BIREME_INLINE static V Digit(V x) { return x << (64 - kBits) >> (64 - kBits); }
  BIREME_INLINE static V Carry(V x) { return (x + (V{1} << (kBits - 1))) >> kBits; }
  BIREME_INLINE static V ForQuotient(V k) { return k; }
  BIREME_INLINE static V Quotient(V x, V k) { return Digit(x * k); }
  BIREME_INLINE static V Cancel(V x, V q, V m0) { return High(Column{q} * m0 + x); }
  BIREME_INLINE static V EqualMask(V x, Limb value) {
    return static_cast<V>(Equal(static_cast<Word>(x), static_cast<Word>(value)).mask());
  }
  BIREME_INLINE static void Pack(V* /*x*/, size_t /*limbs*/) {}
  BIREME_INLINE static void Unpack(V* /*x*/, size_t /*limbs*/) {}
  // What follows a kernel overwrites the few integer registers at once.
  static void WipeRegisters() {}
};

constexpr Kernel kKernels[] = {
    MakeKernel<FixedTiled<Lanes58, 12, 3>>(),  // 683 bits: three primes at 2048
    MakeKernel<FixedTiled<Lanes58, 18, 3>>(),  // 1024
    MakeKernel<AnyTiled<Lanes58, 54, 3>>(),    // any whose columns hold a b and q m
    MakeKernel<AnyTiled<Lanes58, 111, 3>>(),   // any whose columns need no early carry
    MakeKernel<AnyTiled<Lanes58, 144, 3>>(),   // any
};

}  // namespace

constinit const InstructionSet kPortable = MakeInstructionSet<Lanes58>(kKernels);

}  // namespace bireme::cpu
