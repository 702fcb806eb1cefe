// Four lanes of AVX2. Compiled with flags of its own: see the note in lanes.h.
#include <immintrin.h>

#include "kernels/cpu/tuning.h"

namespace bireme::cpu {
namespace {

struct Avx2 {
  using V = Limb __attribute__((vector_size(32)));

  BIREME_INLINE static V Multiply(V a, V b) {
    return reinterpret_cast<V>(_mm256_mul_epi32(Raw(a), Raw(b)));
  }
  BIREME_INLINE static V ShiftRightSigned32(V x, int count) {
    return reinterpret_cast<V>(_mm256_srai_epi32(Raw(x), count));
  }
  BIREME_INLINE static V ShiftRightUnsigned(V x, int count) {
    return reinterpret_cast<V>(_mm256_srli_epi64(Raw(x), count));
  }
  // Makes the compiler hold x in a register at this point.
  BIREME_INLINE static V Pin(V x) {
    asm volatile("" : "+x"(x));
    return x;
  }
  BIREME_INLINE static V EqualMask(V x, Limb value) {
    V mask = x == value;  // NOLINT(misc-const-correctness): the assembly writes it.
    asm("" : "+x"(mask));
    return mask;
  }
  static void WipeRegisters() { _mm256_zeroall(); }

 private:
  BIREME_INLINE static __m256i Raw(V x) { return reinterpret_cast<__m256i>(x); }
};

using L = Lanes29<Avx2>;

}  // namespace

constinit const InstructionSet kAvx2 = MakeInstructionSet<L>(kAvx2Kernels<L>);

}  // namespace bireme::cpu
