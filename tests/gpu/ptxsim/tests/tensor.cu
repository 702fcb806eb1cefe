// mma.sync, ldmatrix, stmatrix and wgmma against a plain matrix product.
// An argument plants a fault in the use of wgmma.
#include <string>

#include "tests/gpu/ptxsim/tests/check.h"

constexpr int kM = 64;
constexpr int kN = 16;
constexpr int kK = 32;

struct Problem {
  int8_t a[kM][kK];
  uint8_t b[kN][kK];
  int d[kM][kN];
};

enum Fault { kNone, kNoWait, kNoFence, kNoProxyFence, kEarlyOverwrite, kUnequalDescriptors };

__device__ void Store(Problem* p, const int* d, int first, int count) {
  const int t = threadIdx.x;
  const int row = t / 32 * 16 + t % 32 / 4;
  for (int j = 0; j < count; ++j) {
    p->d[row + j / 2 % 2 * 8][first + j / 4 * 8 + t % 4 * 2 + j % 2] = d[j];
  }
}

__global__ void WithMma(Problem* p, bool in_two_steps) {
  __shared__ __align__(16) int8_t a[kM][kK];
  const int t = threadIdx.x;
  const int lane = t % 32;
  reinterpret_cast<uint4*>(a)[t] = reinterpret_cast<uint4*>(p->a)[t];
  __syncthreads();
  uint32_t f[4];
  const uint32_t at = SharedAddress(&a[t / 32 * 16 + lane % 16][lane / 16 * 16]);
#define LOAD(form)                                                                     \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])                        \
               : "r"(at)                                                               \
               : "memory")
#if __CUDA_ARCH__ >= 900  // Transposes in place, so that the transposing load undoes it.
  LOAD("");
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%4], {%0,%1,%2,%3};" ::"r"(f[0]),
               "r"(f[1]), "r"(f[2]), "r"(f[3]), "r"(at)
               : "memory");
  __syncwarp();
  LOAD(".trans");
#else
  LOAD("");
#endif
  for (int n = 0; n < kN; n += 8) {
    const uint32_t* b = reinterpret_cast<uint32_t*>(p->b[n + lane / 4]) + lane % 4;
    int d[4] = {};
#define SUMS "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
    if (!in_two_steps) {
      asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
          "{%0,%1,%2,%3};"
          : SUMS
          : "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]), "r"(b[0]), "r"(b[4]));
    } else {
      for (int k = 0; k < 2; ++k) {
        asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
            "{%0,%1,%2,%3};"
            : SUMS
            : "r"(f[2 * k]), "r"(f[2 * k + 1]), "r"(b[4 * k]));
      }
    }
    Store(p, d, n, 4);
  }
}

// Lays a matrix out with rows of `width` bytes (16 means no swizzle) and returns its descriptor.
__device__ uint64_t LayOut(uint8_t* tile, const void* matrix, int rows, int width) {
  const int stride = 8 * max(width, 32);
  for (int i = threadIdx.x; i < rows * kK; i += blockDim.x) {
    const int row = i / kK;
    const int k = i % kK;
    const int piece = width == 16 ? k / 16 * 8 : (k / 16) ^ (row % 8 * width / 128);
    tile[row / 8 * stride + row % 8 * width + 16 * piece + k % 16] =
        static_cast<const uint8_t*>(matrix)[i];
  }
  uint64_t mode = 0;
  if (width == 128) mode = 1;
  if (width == 64) mode = 2;
  if (width == 32) mode = 3;
  return mode << 62 | uint64_t(stride / 16) << 32 | 128 / 16 << 16 | SharedAddress(tile) / 16;
}

template <Fault fault>
__global__ void WithWgmma(Problem* p, int width) {
#if __CUDA_ARCH__ == 900
  __shared__ __align__(1024) uint8_t a[kM * 128];
  __shared__ __align__(1024) uint8_t b[kN * 128];
  const uint64_t a_descriptor = LayOut(a, p->a, kM, width);
  uint64_t b_descriptor = LayOut(b, p->b, kN, width);
  if (fault != kNoProxyFence) asm volatile("fence.proxy.async;" ::: "memory");
  if (fault == kUnequalDescriptors) b_descriptor += uint64_t(threadIdx.x / 32) << 16;
  __syncthreads();
  int d[8];
  if (fault != kNoFence) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n16k32.s32.s8.u8 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 0; "
      "wgmma.commit_group.sync.aligned;"
      : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3]), "=r"(d[4]), "=r"(d[5]), "=r"(d[6]),
        "=r"(d[7])
      : "l"(a_descriptor), "l"(b_descriptor)
      : "memory");
  if (fault == kEarlyOverwrite) b[0] = 0;
  if (fault != kNoWait) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  Store(p, d, 0, 8);
#endif
}

using WgmmaKernel = void (*)(Problem*, int);

WgmmaKernel KernelWithFault(const std::string& name) {
  if (name == "no_wait") return WithWgmma<kNoWait>;
  if (name == "no_fence") return WithWgmma<kNoFence>;
  if (name == "no_proxy_fence") return WithWgmma<kNoProxyFence>;
  if (name == "early_overwrite") return WithWgmma<kEarlyOverwrite>;
  if (name == "unequal_descriptors") return WithWgmma<kUnequalDescriptors>;
  return WithWgmma<kNone>;
}

// Leaves the product zero, so that the next kernel cannot pass on this one's result.
void Verify(Problem* p) {
  WaitForKernel();
  for (int m = 0; m < kM; ++m) {
    for (int n = 0; n < kN; ++n) {
      for (int k = 0; k < kK; ++k) p->d[m][n] -= p->a[m][k] * p->b[n][k];
      CHECK(p->d[m][n] == 0);
    }
  }
}

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  Problem* p = PinnedArray<Problem>(1);
  for (int i = 0; i < kM * kK; ++i) {
    p->a[i / kK][i % kK] = std::rand();
    p->b[i / kK % kN][i % kK] = std::rand();
  }
  for (const bool in_two_steps : {false, true}) {
    WithMma<<<1, 128>>>(p, in_two_steps);
    Verify(p);
  }
  if (name == "mma_only") return 0;
  const WgmmaKernel kernel = KernelWithFault(name);
  for (const int width : {128, 64, 32, 16}) {
    kernel<<<1, name == "part_of_group" ? 96 : 128>>>(p, width);
    Verify(p);
  }
}
