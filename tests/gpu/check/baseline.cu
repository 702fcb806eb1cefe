#include <cuda_runtime.h>

#include <vector>

#include "kernels/core/modulus.h"
#include "kernels/gpu/row_steps.h"
#include "tests/gpu/check/baseline.h"

namespace bireme::check {
namespace {

constexpr int kThreads = 128;
constexpr int kWindow = 4;

// A kernel's parameter, so that the modulus is a constant operand of every multiplication.
template <int N>
struct Constants {
  uint32_t m[N];
  uint32_t r_squared[N];
  uint32_t exponent[N];
  uint32_t inverse;
  int exponent_bits;
};

// x = x y / 2^(32 N). x and the sum are in registers, and y is in local memory.
template <int N>
BIREME_DEVICE void Multiply(uint32_t (&x)[N], const uint32_t* y, const Constants<N>& c) {
  uint32_t sum[N + 1] = {};
  BIREME_ROLLED for (int i = 0; i < N; ++i) {
    uint64_t product = uint64_t{x[0]} * y[i] + sum[0];
    const uint32_t q = static_cast<uint32_t>(product) * c.inverse;
    uint64_t reduced = uint64_t{q} * c.m[0] + static_cast<uint32_t>(product);
    BIREME_UNROLLED for (int j = 1; j < N; ++j) {
      product = uint64_t{x[j]} * y[i] + sum[j] + (product >> 32);
      reduced = uint64_t{q} * c.m[j] + static_cast<uint32_t>(product) + (reduced >> 32);
      sum[j - 1] = static_cast<uint32_t>(reduced);
    }
    const uint64_t top = sum[N] + (product >> 32) + (reduced >> 32);
    sum[N - 1] = static_cast<uint32_t>(top);
    sum[N] = top >> 32;
  }
  uint32_t borrow = 0;
  BIREME_UNROLLED for (int j = 0; j < N; ++j) x[j] = gpu::Subtract(sum[j], c.m[j], borrow);
  gpu::Subtract(sum[N], 0, borrow);
  const uint32_t subtract = gpu::MaskIfZero(borrow);
  BIREME_UNROLLED for (int j = 0; j < N; ++j) x[j] = (x[j] & subtract) | (sum[j] & ~subtract);
}

template <int N>
BIREME_DEVICE void Copy(uint32_t* to, const uint32_t* from) {
  BIREME_UNROLLED for (int j = 0; j < N; ++j) to[j] = from[j];
}

template <int N>
__global__ void __launch_bounds__(kThreads)
    BaselineKernel(const __grid_constant__ Constants<N> c, uint32_t* rows, int count) {
  const int row = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (row >= count) return;
  uint32_t table[1 << kWindow][N];
  uint32_t one[N] = {1};
  uint32_t y[N];
  uint32_t x[N];

  Copy<N>(x, c.r_squared);
  Multiply(x, rows + row * N, c);
  Copy<N>(y, x);
  Copy<N>(x, c.r_squared);
  BIREME_ROLLED for (int e = 0; e < 1 << kWindow; ++e) {
    Multiply(x, e == 0 ? one : y, c);
    Copy<N>(table[e], x);
  }

  Copy<N>(x, table[0]);
  BIREME_ROLLED for (int bit = (c.exponent_bits - 1) / kWindow * kWindow; bit >= 0;
                     bit -= kWindow) {
    BIREME_ROLLED for (int i = 0; i < kWindow; ++i) {
      Copy<N>(y, x);
      Multiply(x, y, c);
    }
    const uint32_t digit = c.exponent[bit / 32] >> bit % 32 & ((1 << kWindow) - 1);
    BIREME_ROLLED for (int j = 0; j < N; ++j) {
      uint32_t word = 0;
      BIREME_UNROLLED for (int e = 0; e < 1 << kWindow; ++e) {
        word |= table[e][j] & gpu::MaskIfZero(digit ^ e);
      }
      y[j] = word;
    }
    Multiply(x, y, c);
  }
  Multiply(x, one, c);
  Copy<N>(rows + row * N, x);
}

Status Check(cudaError_t error) {
  return error == cudaSuccess ? Status()
                              : UnavailableError("CUDA failed: ", cudaGetErrorString(error));
}

template <int N>
Result<Batch> Powers(const Nat& m, const Nat& exponent, const Batch& rows) {
  Constants<N> constants{.inverse = static_cast<uint32_t>(NegatedInverse(m.words()[0])),
                         .exponent_bits = static_cast<int>(exponent.bits())};
  WriteHalfWords(m, constants.m);
  WriteHalfWords(Modulus(m).PowerOfTwo(64 * N), constants.r_squared);
  WriteHalfWords(exponent, constants.exponent);
  const int count = static_cast<int>(rows.rows());
  std::vector<uint32_t> words(rows.rows() * N);
  for (int i = 0; i < count; ++i) WriteHalfWords(rows.row(i), {&words[i * N], N});

  const size_t bytes = words.size() * sizeof(uint32_t);
  uint32_t* on_device = nullptr;
  BIREME_RETURN_IF_ERROR(Check(cudaSetDevice(0)));
  BIREME_RETURN_IF_ERROR(Check(cudaMalloc(&on_device, bytes)));
  cudaMemcpy(on_device, words.data(), bytes, cudaMemcpyHostToDevice);
  BaselineKernel<N><<<CeilDivide(count, kThreads), kThreads>>>(constants, on_device, count);
  cudaMemcpy(words.data(), on_device, bytes, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  BIREME_RETURN_IF_ERROR(Check(cudaGetLastError()));

  Batch results(rows.rows(), rows.width());
  for (int i = 0; i < count; ++i) ReadHalfWords({&words[i * N], N}, results.row(i));
  return results;
}

}  // namespace

Result<Batch> BaselinePowers(const Nat& m, const Nat& exponent, const Batch& rows) {
  if (m.bits() <= 32 * 22) return Powers<22>(m, exponent, rows);
  if (m.bits() <= 32 * 32) return Powers<32>(m, exponent, rows);
  if (m.bits() <= 32 * 48) return Powers<48>(m, exponent, rows);
  return Powers<64>(m, exponent, rows);
}

Result<size_t> DeviceBytesInUse() {
  size_t available = 0;
  size_t total = 0;
  BIREME_RETURN_IF_ERROR(Check(cudaSetDevice(0)));
  BIREME_RETURN_IF_ERROR(Check(cudaMemGetInfo(&available, &total)));
  return total - available;
}

}  // namespace bireme::check
