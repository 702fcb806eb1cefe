#include "tests/support/emulated_lanes.h"

#include "kernels/core/words.h"
#include "kernels/cpu/tuning.h"

namespace bireme::test {
namespace {

using cpu::Limb;
using Limbs4 = Limb __attribute__((vector_size(32)));
using Limbs8 = Limb __attribute__((vector_size(64)));

template <class Vector>
struct Emulated {
  using V = Vector;

  BIREME_INLINE static V EachLane(auto compute) {
    V result;
    BIREME_UNROLL for (size_t i = 0; i < sizeof(V) / sizeof(Limb); ++i) {
      result[i] = static_cast<Limb>(compute(i));
    }
    return result;
  }
  static V EqualMask(V x, Limb value) {
    return EachLane([&](size_t i) { return Equal(x[i], value).mask(); });
  }
  static V Pin(V x) { return x; }
  static void WipeRegisters() {}
};

// Like the hardware, it ignores bits 52 to 63 of both factors.
struct EmulatedIfma : Emulated<Limbs8> {
  static constexpr Word kMask = (Word{1} << 52) - 1;
  static DoubleWord Product(Word a, Word b) { return DoubleWord{a & kMask} * (b & kMask); }

  [[gnu::noinline]] static V AddLow(const V& c, const V& a, const V& b) {
    return c + EachLane([&](size_t i) { return Product(a[i], b[i]) & kMask; });
  }
  [[gnu::noinline]] static V AddHigh(const V& c, const V& a, const V& b) {
    return c + EachLane([&](size_t i) { return Product(a[i], b[i]) >> 52; });
  }

  static Limb Hide(Limb x) { return static_cast<Limb>(Opaque(x)); }
  using Mask = V;
  static Mask IsNegative(V x) { return x >> 63; }
  static V SubtractIf(Mask mask, V x, V y) { return x - (y & mask); }
  static V Lane(V x, int lane) { return V{} + x[lane]; }
  static V ShiftLanesDown(V x, V above) {
    return EachLane([&](size_t i) { return i < 7 ? x[(i + 1) % 8] : above[0]; });
  }
  static void Transpose(V& x, V& y) {
    const V even = EachLane([&](size_t i) { return (i % 2 == 0 ? x : y)[i & 6]; });
    y = EachLane([&](size_t i) { return (i % 2 == 0 ? x : y)[i | 1]; });
    x = even;
  }
};

struct EmulatedAvx2 : Emulated<Limbs4> {
  static Limb LowHalf(Limb x) { return static_cast<int32_t>(x); }

  [[gnu::noinline]] static V Multiply(const V& a, const V& b) {
    return EachLane([&](size_t i) { return LowHalf(a[i]) * LowHalf(b[i]); });
  }
  static V ShiftRightSigned32(V x, int count) {
    return EachLane([&](size_t i) {
      return (x[i] >> 32 >> count << 32) | static_cast<uint32_t>(LowHalf(x[i]) >> count);
    });
  }
  static V ShiftRightUnsigned(V x, int count) {
    return EachLane([&](size_t i) { return static_cast<Word>(x[i]) >> count; });
  }
};

using Lanes52 = cpu::Lanes52<EmulatedIfma>;
using Lanes29 = cpu::Lanes29<EmulatedAvx2>;

}  // namespace

constinit const cpu::InstructionSet kEmulatedIfma = cpu::MakeIfma<Lanes52>();
constinit const cpu::InstructionSet kEmulatedAvx2 =
    cpu::MakeInstructionSet<Lanes29>(cpu::kAvx2Kernels<Lanes29>);

}  // namespace bireme::test
