// Eight lanes of AVX-512 IFMA. Compiled with flags of its own: see the note in lanes.h.
#include <immintrin.h>

#include "kernels/cpu/tuning.h"

namespace bireme::cpu {
namespace {

// Volatile assembly keeps the written order, which is the schedule. Intrinsics are 10% slower.
struct Ifma {
  using V = Limb __attribute__((vector_size(64)));
  using Mask = uint8_t;

  BIREME_INLINE static V AddLow(V c, V a, V b) {
    asm volatile("vpmadd52luq %2,%1,%0" : "+v"(c) : "v"(a), "v"(b));
    return c;
  }
  BIREME_INLINE static V AddHigh(V c, V a, V b) {
    asm volatile("vpmadd52huq %2,%1,%0" : "+v"(c) : "v"(a), "v"(b));
    return c;
  }
  BIREME_INLINE static Mask IsNegative(V x) {
    Mask mask = 0;  // NOLINT(misc-const-correctness): the assembly writes it.
    asm("vpmovq2m %1,%0" : "=Yk"(mask) : "v"(x));
    return mask;
  }
  BIREME_INLINE static V SubtractIf(Mask mask, V x, V y) {
    asm("vpsubq %2,%0,%0%{%1%}" : "+v"(x) : "Yk"(mask), "v"(y));
    return x;
  }
  BIREME_INLINE static V Lane(V x, int lane) {
    return reinterpret_cast<V>(_mm512_maskz_permutexvar_epi64(kAll, Raw(V{} + lane), Raw(x)));
  }
  // The lowest lane of `above` comes in at the top.
  BIREME_INLINE static V ShiftLanesDown(V x, V above) {
    return reinterpret_cast<V>(_mm512_maskz_alignr_epi64(kAll, Raw(above), Raw(x), 1));
  }
  // Exchanges the odd lanes of x with the even lanes of y.
  BIREME_INLINE static void Transpose(V& x, V& y) {
    const __m512i even = _mm512_maskz_unpacklo_epi64(kAll, Raw(x), Raw(y));
    y = reinterpret_cast<V>(_mm512_maskz_unpackhi_epi64(kAll, Raw(x), Raw(y)));
    x = reinterpret_cast<V>(even);
  }
  // Makes the compiler hold x in a register at this point.
  BIREME_INLINE static V Pin(V x) {
    asm("" : "+v"(x));
    return x;
  }
  BIREME_INLINE static V EqualMask(V x, Limb value) {
    V mask = x == value;   // NOLINT(misc-const-correctness): the assembly writes it.
    asm("" : "+v"(mask));  // Or a selection may become a masked load.
    return mask;
  }
  BIREME_INLINE static Limb Hide(Limb x) {
    asm("" : "+r"(x));
    return x;
  }
  // The calling convention lets any call destroy every vector register.
  static void WipeRegisters() {
    asm volatile(
        "vzeroall\n"
        ".irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "vpxord %xmm\\r,%xmm\\r,%xmm\\r\n"
        ".endr");
  }

 private:
  // The intrinsics without a mask make GCC 12 warn of its own undefined operand.
  static constexpr Mask kAll = 0xff;
  BIREME_INLINE static __m512i Raw(V x) { return reinterpret_cast<__m512i>(x); }
};

using L = Lanes52<Ifma>;

}  // namespace

constinit const InstructionSet kIfma = MakeIfma<L>();
constinit const InstructionSet kIfmaWide = MakeIfma<L>(/*skipped=*/1);

}  // namespace bireme::cpu
