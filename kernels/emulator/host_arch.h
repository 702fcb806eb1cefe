// The twin of kernels/gpu/cuda_arch.cuh, which says what each operation does.
#pragma once

#include <algorithm>

#include "kernels/emulator/lanes.h"
#include "kernels/rns/layout.h"

namespace bireme::gpu {

// One warp's d += a b. Each pointer is to that register of the warp's 32 lanes.
void MultiplyTiles(const std::array<uint32_t*, 4>& d, const std::array<const uint32_t*, 4>& a,
                   const std::array<const uint32_t*, 2>& b);

// A block of kWarps warps. They run in step, so a barrier has nothing to do.
template <int kWarps>
struct HostArch {
  using V = Lanes<uint32_t, 32 * kWarps>;
  using V64 = Lanes<uint64_t, 32 * kWarps>;

  static V Thread() {
    return V::From([](int l) { return l; });
  }
  static V Lane() { return Thread() & 31U; }
  static int Warp() {
    static_assert(kWarps == 1);
    return 0;
  }
  static void Barrier() {}
  static V Shuffle(const V& x, const V& lane) {
    return V::From([&](int l) { return x[l / 32 * 32 + lane[l]]; });
  }

  static V64 Wide(const V& x) {
    return V64::From([&](int l) { return x[l]; });
  }
  static V Low(const V64& x) {
    return V::From([&](int l) { return x[l]; });
  }
  static V64 Pair(const V& low, const V& high) {
    return V64::From([&](int l) { return low[l] | uint64_t{high[l]} << 32; });
  }
  static V LowHalves(const V& low, const V& high) {
    return V::From([&](int l) { return (low[l] & 0xFFFF) | high[l] << 16; });
  }
  static V HighHalves(const V& low, const V& high) { return LowHalves(low >> 16, high >> 16); }

  static V MultiplyWrapping(const V& x, const V& y) {
    return V::From([&](int l) { return x[l] * y[l]; });
  }
  static V SubtractWrapping(const V& x, const V& y) {
    return V::From([&](int l) { return x[l] - y[l]; });
  }
  static V64 MultiplyWide(const V& x, const V& y) {
    return V64::From([&](int l) { return uint64_t{x[l]} * y[l]; });
  }
  static V MultiplyAddHigh(const V& x, const V& y, const V64& z) {
    return Low((MultiplyWide(x, y) + z) >> 32);
  }
  static V DotHalves(const V& x, const V& y, int half, const V& z) {
    const V bytes = y >> 16 * half;
    return z + (x & 0xFFFFU) * (bytes & 0xFFU) + (x >> 16) * ((bytes >> 8) & 0xFFU);
  }
  static V ShiftByRotating(const V& x, int count) { return x << count; }
  static V Min(const V& x, const V& y) {
    return Blend(Opaque(V::From([&](int l) { return (uint64_t{x[l]} - y[l]) >> 32; })), x, y);
  }

  static V Opaque(V x) {
    asm volatile("" : "+m"(x));
    return x;
  }
  static V Blend(const V& mask, const V& if_set, const V& if_clear) {
    return V::From([&](int l) { return (mask[l] & if_set[l]) | (~mask[l] & if_clear[l]); });
  }

  static V Load(const uint32_t* words, const V& i) {
    return V::From([&](int l) { return words[i[l]]; });
  }
  static void Store(uint32_t* words, const V& i, const V& x) {
    for (int l = 0; l < 32 * kWarps; ++l) words[i[l]] = x[l];
  }
  static void LoadFour(V (&x)[4], const uint32_t* words, const V& i) {
    for (int k = 0; k < 4; ++k) x[k] = V::From([&](int l) { return words[4 * i[l] + k]; });
  }
  static void StoreFour(uint32_t* words, const V& i, const V (&x)[4]) {
    for (int k = 0; k < 4; ++k) Store(words + k, i << 2, x[k]);
  }

  static void CopyToShared(uint32_t* shared, const uint32_t* from, int count) {
    std::copy_n(from, count, shared);
  }
  static void ZeroShared(uint32_t* shared, int count) { std::fill_n(shared, count, 0); }

  template <int N, int kStride>
  static void LoadCores(V* x, const uint32_t* cores) {
    for (int k = 0; k < N; ++k) {
      for (int w = 0; w < kWarps; ++w) std::copy_n(cores + k * kStride, 32, &x[k].lane[32 * w]);
    }
  }

  static void Mma(V (&d)[4], const V& a0, const V& a1, const V& a2, const V& a3, const V& b0,
                  const V& b1) {
    for (int l = 0; l < 32 * kWarps; l += 32) {
      MultiplyTiles({&d[0].lane[l], &d[1].lane[l], &d[2].lane[l], &d[3].lane[l]},
                    {&a0.lane[l], &a1.lane[l], &a2.lane[l], &a3.lane[l]},
                    {&b0.lane[l], &b1.lane[l]});
    }
  }
  static void Mma(V (&d)[4], const V& a0, const V& a1, const V& b0) {
    const V zero = 0U;
    Mma(d, a0, a1, zero, zero, b0, zero);
  }

  static void FenceSharedForWgmma() {}

  template <int K>
  static void FenceForWgmma(V (& /*a*/)[K]) {}

  // One warp's 16 of the 64 rows.
  template <int kCores, int kFrom, int kTo, int D>
  static void StartWgmmas(V (&d)[D], const V* a, const uint32_t* matrix) {
    for (int i = 0; i < D; i += 4, matrix += kCores * rns::kCoreWords) {
      V tile[4] = {};
      if constexpr (kFrom > 0) std::copy_n(d + i, 4, tile);
      for (int step = kFrom; step < kTo; ++step) {
        const V* const four = a + 4 * (step - kFrom);
        V b[2];
        LoadCores<2, rns::kCoreWords>(b, matrix + 2 * step * rns::kCoreWords);
        Mma(tile, four[0], four[1], four[2], four[3], b[0], b[1]);
      }
      std::copy_n(tile, 4, d + i);
    }
  }

  template <int kLater, int D>
  static void AwaitWgmmas(V (& /*d*/)[D]) {}
};

}  // namespace bireme::gpu
