// Eight lanes of AVX-512 IFMA. Compiled with flags of its own: see the note in lanes.h.
#include "kernels/cpu/tuning.h"

namespace bireme::cpu {
namespace {

// Volatile assembly keeps the written order, which is the schedule. Intrinsics are 10% slower.
struct Ifma {
  using V = Limb __attribute__((vector_size(64)));

  BIREME_INLINE static V AddLow(V c, V a, V b) {
    asm volatile("vpmadd52luq %2,%1,%0" : "+v"(c) : "v"(a), "v"(b));
    return c;
  }
  BIREME_INLINE static V AddHigh(V c, V a, V b) {
    asm volatile("vpmadd52huq %2,%1,%0" : "+v"(c) : "v"(a), "v"(b));
    return c;
  }
  BIREME_INLINE static V EqualMask(V x, Limb value) {
    V mask = x == value;   // NOLINT(misc-const-correctness): the assembly writes it.
    asm("" : "+v"(mask));  // Or a selection may become a masked load.
    return mask;
  }
  // The calling convention lets any call destroy every vector register.
  static void WipeRegisters() {
    asm volatile(
        "vzeroall\n"
        ".irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "vpxord %xmm\\r,%xmm\\r,%xmm\\r\n"
        ".endr");
  }
};

using L = Lanes52<Ifma>;

}  // namespace

constinit const InstructionSet kIfma = MakeInstructionSet<L>(kIfmaKernels<L>);

}  // namespace bireme::cpu
