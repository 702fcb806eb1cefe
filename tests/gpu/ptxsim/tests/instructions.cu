// Integer instructions against the host's arithmetic, then control flow, memory and collectives.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_pipeline.h>

#include <algorithm>
#include <cassert>
#include <random>

#include "tests/gpu/ptxsim/tests/check.h"

namespace cg = cooperative_groups;
using Uint128 = unsigned __int128;
constexpr int kResults = 256;

template <class T>
__host__ __device__ void Operators(T a, T b, uint64_t*& out) {
  const int n = b & (8 * sizeof(T) - 1);
  const T divisor = b == 0 || b == T(-1) ? 7 : b;
  for (T r :
       {T(uint64_t(a) + b), T(uint64_t(a) - b), T(uint64_t(a) * b), T(a / divisor), T(a % divisor),
        T(a / 10), T(a >> n), T(uint64_t(a) << n), T(a & ~b), T(a | b), T(a ^ b), T(-uint64_t(a)),
        a < b ? a : b, a > b ? a : b, T(a <= b), T(a != b && a > 3), T(a >> 3 & 31)}) {
    *out++ = r;
  }
}

// The device runs the PTX; the host evaluates what the manual says it means.
#ifdef __CUDA_ARCH__
#define ASM(text, meaning)                                                               \
  {                                                                                      \
    uint32_t r;                                                                          \
    asm("{ .reg .b32 d; " text "; mov.b32 %0, d; }" : "=r"(r) : "r"(a), "r"(b), "r"(c)); \
    *out++ = r;                                                                          \
  }
#else
#define ASM(text, meaning) *out++ = uint32_t(meaning);
#endif

template <class F>
uint32_t FromBits(F bit) {
  uint32_t r = 0;
  for (uint32_t i = 0; i < 32; ++i) r |= uint32_t(bit(i) & 1) << i;
  return r;
}

template <class A, class B>
uint32_t Dot(uint32_t a, uint32_t b, uint32_t sum) {
  for (uint32_t i = 0; i < 4 / sizeof(A); ++i) sum += A(a >> 8 * sizeof(A) * i) * B(b >> 8 * i);
  return sum;
}

__host__ __device__ void WideOperators(uint64_t x, uint64_t y, uint64_t*& out) {
  const Uint128 wide = Uint128{x} << 64 | y;
  const Uint128 signed_product = __int128{static_cast<int64_t>(x)} * static_cast<int64_t>(y);
  for (const Uint128 r : {Uint128{x} * y + wide, wide - y * Uint128{3}, wide >> (y & 127),
                          wide / (y | 1), signed_product}) {
    *out++ = r;
    *out++ = r >> 64;
  }
}

__host__ __device__ void Instructions(uint32_t a, uint32_t b, uint32_t c, uint64_t*& out) {
  [[maybe_unused]] const uint32_t at = b & 255;
  [[maybe_unused]] const uint32_t length = c & 255;
  [[maybe_unused]] const uint64_t ba = uint64_t{b} << 32 | a;
  ASM("mul.hi.s32 d, %1, %2", int64_t(int(a)) * int(b) >> 32)
  ASM("mad.hi.u32 d, %1, %2, %3", (uint64_t(a) * b >> 32) + c)
  ASM("mad.lo.cc.u32 d, %1, %2, %3; madc.hi.u32 d, %1, %2, 0", (uint64_t(a) * b + c) >> 32)
  ASM("add.cc.u32 d, %1, %2; addc.cc.u32 d, %3, %3; addc.u32 d, 0, 0", c >> 31)
  ASM("sub.cc.u32 d, %1, %2; subc.cc.u32 d, %3, %1; subc.u32 d, 0, 0", -(c < uint64_t(a) + (a < b)))
  ASM("sub.cc.u32 d, %1, %2; addc.u32 d, 0, 0", a >= b)
  ASM("mul24.hi.u32 d, %1, %2", uint64_t(a & 0xFFFFFF) * (b & 0xFFFFFF) >> 16)
  ASM("shl.b32 d, %1, %2", b < 32 ? a << b : 0)
  ASM("shr.s32 d, %1, %2", int(a) >> std::min(b, 31U))
  ASM("shf.l.wrap.b32 d, %1, %2, %3", ba << (c & 31) >> 32)
  ASM("shf.r.clamp.b32 d, %1, %2, %3", ba >> std::min(c, 32U))
  ASM("lop3.b32 d, %1, %2, %3, 0x1A", ((a & b) | c) ^ a)
  ASM("popc.b32 d, %1", __builtin_popcount(a))
  ASM("clz.b32 d, %1", a ? __builtin_clz(a) : 32)
  ASM("bfind.u32 d, %1", a ? 31 - __builtin_clz(a) : -1)
  ASM("brev.b32 d, %1", FromBits([&](uint32_t i) { return a >> (31 - i); }))
  ASM("bfe.s32 d, %1, %2, %3", length ? FromBits([&](uint32_t i) {
        return a >> std::min(at + std::min(i, length - 1), 31U);
      })
                                      : 0)
  ASM("bfi.b32 d, %1, %3, %2, %3",
      FromBits([&](uint32_t i) { return i >= at && i < at + length ? a >> (i - at) : c >> i; }))
  ASM("bmsk.clamp.b32 d, %2, %3", FromBits([&](uint32_t i) { return i >= b && i - b < c; }))
  ASM("prmt.b32 d, %1, %2, %3", FromBits([&](uint32_t i) {
        uint32_t selector = c >> i / 8 * 4;
        return ba >> (selector % 8 * 8 + (selector & 8 ? 7 : i % 8));
      }))
  ASM("dp4a.s32.u32 d, %1, %2, %3", (Dot<int8_t, uint8_t>(a, b, c)))
  ASM("dp2a.hi.u32.s32 d, %1, %2, %3", (Dot<uint16_t, int8_t>(a, b >> 16, c)))
  ASM("cvt.sat.u8.s32 d, %1", std::clamp(int(a), 0, 255))
  ASM("sad.s32 d, %1, %2, %3", c + std::abs(int64_t(int(a)) - int(b)))
  ASM(".reg .pred p, q; setp.ne.u32 q, %3, 0; setp.lt.or.s32 p|q, %1, %2, !q; selp.u32 d, 2, 0, p;"
      "@q add.u32 d, d, 1",
      !c                ? 3
      : int(a) < int(b) ? 2
                        : 1)
  ASM(".reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 d, {h, l}", a >> 16 | a << 16)
}

__host__ __device__ void Compute(uint64_t x, uint64_t y, uint64_t* out) {
  Operators<uint8_t>(x, y, out);
  Operators<int8_t>(x, y, out);
  Operators<uint16_t>(x, y, out);
  Operators<int16_t>(x, y, out);
  Operators<uint32_t>(x, y, out);
  Operators<int32_t>(x, y, out);
  Operators<uint64_t>(x, y, out);
  Operators<int64_t>(x, y, out);
  WideOperators(x, y, out);
  Instructions(x, y, y >> 32, out);
}

__global__ void ComputeAll(const uint64_t* in, uint64_t* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Compute(in[2 * i], in[2 * i + 1], out + i * kResults);
}

void TestArithmetic() {
  constexpr int kCases = 4000;
  std::mt19937_64 random;
  uint64_t* in = PinnedArray<uint64_t>(2 * kCases);
  uint64_t* out = PinnedArray<uint64_t>(kCases * kResults);
  const auto word = [&]() -> uint64_t {
    const uint32_t any = random();
    const uint32_t choices[] = {any, any, any % 40, 0, ~0U, 1U << 31, ~0U >> 1, 0x8000};
    return choices[random() % 8];
  };
  for (int i = 0; i < 2 * kCases; ++i) {
    in[i] = word() << 32;
    in[i] |= word();
  }
  std::fill_n(out, kCases * kResults, 0);
  ComputeAll<<<kCases / 100, 100>>>(in, out);
  WaitForKernel();
  for (int i = 0; i < kCases; ++i) {
    uint64_t want[kResults] = {};
    Compute(in[2 * i], in[2 * i + 1], want);
    for (int k = 0; k < kResults; ++k) {
      const uint64_t got = out[i * kResults + k];
      if (got != want[k]) std::printf("result %d\n", k);
      CHECK(got == want[k]);
    }
  }
}

struct Five {
  int v[5];
};

__constant__ int primes[4] = {2, 3, 5};
__device__ int seven = 7;
__device__ int* to_seven = &seven;
__device__ int lock;
__device__ int counter;

__device__ __noinline__ int Fibonacci(int n) {
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}

__device__ __noinline__ int Twice(int n) { return 2 * n; }

__device__ int (*functions[])(int) = {Fibonacci, Twice};

__device__ __noinline__ Five Bump(Five five, const int* where, signed char by) {
  five.v[*where] += by;
  return five;
}

__global__ void Control(const __grid_constant__ Five five) {
  __shared__ int indices[96];
  const int t = threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z;
  const int local = t % 5;
  indices[t] = t % 5;
  assert(Bump(five, t & 1 ? &indices[t] : &local, -3).v[t % 5] == 10 * (t % 5) - 3);
  assert(functions[t & 1](t % 4 + 6) == (t & 1 ? 2 * (t % 4 + 6) : t & 2 ? 21 : 8));
  assert(primes[t % 4] == (t % 4 == 3 ? 11 : t % 4 * 3 / 2 + 2) && *to_seven == 7);
  while (atomicCAS(&lock, 0, 1)) {
  }
  volatile int& guarded = counter;
  guarded = guarded + 1;
  __threadfence();
  atomicExch(&lock, 0);
  if (t >= 80) return;
  assert(__syncthreads_count(t % 8 == 0) == 10 && counter == 96);
  if (t == 5) printf("printf %d %s %llx %%\n", -t, "works", 1ULL << 40);
}

__device__ void WarpCollectives(uint32_t t, uint32_t lane) {
  constexpr uint32_t kAll = ~0U;
  assert(__shfl_sync(kAll, t, 3, 8) == t / 8 * 8 + 3 && __shfl_xor_sync(kAll, t, 5) == (t ^ 5));
  assert(__shfl_up_sync(kAll, t, 2, 16) == (t % 16 < 2 ? t : t - 2));
  assert(__shfl_down_sync(kAll, uint64_t(t) << 32, 1) >> 32 == t + (lane < 31));
  assert(__ballot_sync(kAll, t & 1) == 0xAAAAAAAA && __any_sync(kAll, lane == 9) &&
         !__all_sync(kAll, lane));
  assert(__match_any_sync(kAll, t % 4) == 0x11111111U << t % 4 &&
         __reduce_min_sync(kAll, 4 - int(lane)) == -27);
  if (t & 1) assert(__reduce_add_sync(0xAAAAAAAA, lane) == 256);
  assert(cg::reduce(cg::tiled_partition<8>(cg::this_thread_block()), t % 8, cg::plus<uint32_t>()) ==
         28);
}

__global__ void Collectives(const uint4* in) {
  __shared__ uint4 tile[128];
  __shared__ uint32_t cells[32];
  __shared__ uint32_t sum;
  __shared__ uint32_t top;
  const uint32_t t = threadIdx.x;
  const uint32_t lane = t % 32;
  WarpCollectives(t, lane);
  if (t == 0) {
    sum = 0;
    top = 0;
  }
  __pipeline_memcpy_async(&tile[t], &in[t], 16, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cg::this_thread_block().sync();
  assert(tile[127 - t].z == 4 * (127 - t) + 2 && tile[t].w == 0);
  atomicAdd(&sum, t);
  atomicMax(&top, t);
  if (t < 32) cells[t] = t * t;
  if (t < 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
  if (t >= 96) asm volatile("bar.sync 1, 64;" ::: "memory");
  assert(t < 96 || cells[lane] == lane * lane);
  assert(__syncthreads_and(t < 128) && !__syncthreads_or(t > 128) && sum == 8128 && top == 127);
  if (t < 16) {
    cells[t] = 1;
    __syncwarp();
    assert(cells[t + 16] == 2);
  } else if (t < 32) {
    atomicExch(&cells[t], 2);
    __syncwarp();
    assert(cells[t - 16] == 1);
  }
}

int main() {
  TestArithmetic();
  const int eleven = 11;
  OK(cudaMemcpyToSymbol(primes, &eleven, 4, 12));
  Control<<<1, dim3(8, 4, 3)>>>({{0, 10, 20, 30, 40}});
  uint32_t* in = PinnedArray(512);
  for (int i = 0; i < 512; ++i) in[i] = i;
  Collectives<<<8, 128>>>(reinterpret_cast<uint4*>(in));
  WaitForKernel();
}
