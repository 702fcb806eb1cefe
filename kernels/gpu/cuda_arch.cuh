// The kernels' operations on a GPU: all the PTX. kernels/emulator/host_arch.h is its twin.
//
// In the matrix instructions, lane 4g + t holds:
//   a0 to a3  bytes 4t to 4t + 3 of rows g and g + 8, then bytes 16 + 4t to 19 + 4t of the same
//   b0, b1    those bytes of column g
//   d[0..3]   columns 2t and 2t + 1 of row g, then of row g + 8
#pragma once

#include <cstdint>

#include "kernels/gpu/qualifiers.h"
#include "kernels/gpu/wgmma.cuh"
#include "kernels/rns/layout.h"

namespace bireme::gpu {

struct CudaArch {
  using V = uint32_t;
  using V64 = uint64_t;

  static BIREME_DEVICE V Thread() { return threadIdx.x; }
  static BIREME_DEVICE V Lane() { return threadIdx.x & 31; }
  static BIREME_DEVICE int Warp() { return static_cast<int>(threadIdx.x >> 5); }
  static BIREME_DEVICE void Barrier() { __syncthreads(); }
  // Returns what the given lane of this warp has.
  static BIREME_DEVICE V Shuffle(V x, V lane) {
    return __shfl_sync(~0U, x, static_cast<int>(lane));
  }

  static BIREME_DEVICE V64 Wide(V x) { return x; }
  static BIREME_DEVICE V Low(V64 x) { return static_cast<V>(x); }
  static BIREME_DEVICE V64 Pair(V low, V high) {
    V64 pair;
    asm("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(low), "r"(high));
    return pair;
  }
  static BIREME_DEVICE V LowHalves(V low, V high) { return __byte_perm(low, high, 0x5410); }
  static BIREME_DEVICE V HighHalves(V low, V high) { return __byte_perm(low, high, 0x7632); }

  static BIREME_DEVICE V MultiplyWrapping(V x, V y) { return x * y; }
  static BIREME_DEVICE V SubtractWrapping(V x, V y) { return x - y; }
  static BIREME_DEVICE V64 MultiplyWide(V x, V y) { return V64{x} * y; }
  // (x y + z) / 2^32. Plain C++ takes two more instructions.
  static BIREME_DEVICE V MultiplyAddHigh(V x, V y, V64 z) {
    V high;
    asm("{ .reg .u32 t; mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, %4; }"
        : "=r"(high)
        : "r"(x), "r"(y), "r"(Low(z)), "r"(Low(z >> 32)));
    return high;
  }
  // z plus the products of the two halves of x with the two bytes of that half of y.
  static BIREME_DEVICE V DotHalves(V x, V y, int half, V z) {
    return half == 0 ? __dp2a_lo(x, y, z) : __dp2a_hi(x, y, z);
  }
  // x << count, in a form that no multiplier can take. Requires: no bit is shifted out.
  static BIREME_DEVICE V ShiftByRotating(V x, int count) { return __funnelshift_l(x, x, count); }
  static BIREME_DEVICE V Min(V x, V y) { return min(x, y); }

  // Hides a value from the optimiser, so that a mask cannot become a branch.
  static BIREME_DEVICE V Opaque(V x) {
    asm volatile("" : "+r"(x));
    return x;
  }
  static BIREME_DEVICE V Blend(V mask, V if_set, V if_clear) {
    V blend;
    asm("lop3.b32 %0, %1, %2, %3, 0xCA;" : "=r"(blend) : "r"(mask), "r"(if_set), "r"(if_clear));
    return blend;
  }

  static BIREME_DEVICE V Load(const uint32_t* words, V i) { return words[i]; }
  static BIREME_DEVICE void Store(uint32_t* words, V i, V x) { words[i] = x; }
  // Words 4i to 4i + 3.
  static BIREME_DEVICE void LoadFour(V (&x)[4], const uint32_t* words, V i) {
    const uint4 four = reinterpret_cast<const uint4*>(words)[i];
    x[0] = four.x;
    x[1] = four.y;
    x[2] = four.z;
    x[3] = four.w;
  }
  static BIREME_DEVICE void StoreFour(uint32_t* words, V i, const V (&x)[4]) {
    reinterpret_cast<uint4*>(words)[i] = make_uint4(x[0], x[1], x[2], x[3]);
  }

  // The whole block takes part in these two. Requires: `count` is a multiple of 4.
  static BIREME_DEVICE void CopyToShared(uint32_t* shared, const uint32_t* from, int count) {
    for (V i = Thread(); i < static_cast<V>(count) / 4; i += blockDim.x) {
      reinterpret_cast<uint4*>(shared)[i] = reinterpret_cast<const uint4*>(from)[i];
    }
  }
  static BIREME_DEVICE void ZeroShared(uint32_t* shared, int count) {
    for (V i = Thread(); i < static_cast<V>(count) / 4; i += blockDim.x) {
      reinterpret_cast<uint4*>(shared)[i] = uint4{};
    }
  }

  // Gives each lane its word of N cores, which are kStride words apart in shared memory.
  template <int N, int kStride>
  // NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes it.
  static BIREME_DEVICE void LoadCores(V* x, const uint32_t* cores) {
    const V row = Lane() & (8 * N - 1);
    const V at = SharedAddress(cores) + 16 * row + 4 * (kStride - rns::kCoreWords) * (row >> 3);
    if constexpr (N == 4) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(at));
    } else if constexpr (N == 2) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                   : "=r"(x[0]), "=r"(x[1])
                   : "r"(at));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(x[0]) : "r"(at));
    }
  }

  // d += a b, over 32 bytes and over 16.
  static BIREME_DEVICE void Mma(V (&d)[4], V a0, V a1, V a2, V a3, V b0, V b1) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
  }
  static BIREME_DEVICE void Mma(V (&d)[4], V a0, V a1, V b0) {
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32 "
        "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(a0), "r"(a1), "r"(b0));
  }

  // Must come between the stores of a matrix and the barrier, if wgmma is to read it.
  static BIREME_DEVICE void FenceSharedForWgmma() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  // Must come between the writing of `a` and its use by wgmma. Four warps call these three
  // together.
  template <int K>
  static BIREME_DEVICE void FenceForWgmma(V (&a)[K]) {
    Pin(a);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  }

  // Starts d = a times D / 4 tiles of kCores cores in shared memory, as one group. It takes only
  // the steps from kFrom to kTo, each of two cores and four registers of `a`; past step 0 it adds
  // to d.
  template <int kCores, int kFrom, int kTo, int D>
  static BIREME_DEVICE void StartWgmmas(V (&d)[D], const V* a, const uint32_t* matrix) {
    // The address, and the distances to the next core and the next tile, in units of 16 bytes.
    const V64 descriptor =
        (SharedAddress(matrix) >> 4 & 0x3FFF) | V64{8} << 16 | V64{8 * kCores} << 32;
    StartWgmma</*kAdd=*/(kFrom > 0)>(d, a, descriptor + 16 * kFrom);
    BIREME_UNROLLED for (int i = 1; i < kTo - kFrom; ++i) {
      StartWgmma</*kAdd=*/true>(d, a + 4 * i, descriptor + 16 * (kFrom + i));
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }

  // Waits for the group that gives d, after which kLater more have been started.
  template <int kLater, int D>
  static BIREME_DEVICE void AwaitWgmmas(V (&d)[D]) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kLater) : "memory");
    Pin(d);
  }

 private:
  static BIREME_DEVICE V SharedAddress(const uint32_t* words) {
    return static_cast<V>(__cvta_generic_to_shared(words));
  }

  // While a wgmma runs, its registers are the tensor core's. This keeps other uses out of that
  // span. With a range-based loop, nvcc may put x in local memory and run the wgmmas one by one.
  template <int N>
  static BIREME_DEVICE void Pin(V (&x)[N]) {
    // NOLINTNEXTLINE(modernize-loop-convert)
    BIREME_UNROLLED for (int i = 0; i < N; ++i) asm volatile("" : "+r"(x[i]) : : "memory");
  }
};

}  // namespace bireme::gpu
