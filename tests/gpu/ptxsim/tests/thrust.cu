// Thrust's algorithms against the standard library's.
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/gpu/ptxsim/tests/check.h"

#define ALL(v) v.begin(), v.end()

struct Scramble {
  __host__ __device__ void operator()(uint32_t& x) const { x *= 2654435761U; }
};

struct Odd {
  __host__ __device__ bool operator()(uint32_t x) const { return x >> 7 & 1; }
};

struct LowHalfFirst {
  __host__ __device__ bool operator()(uint32_t x, uint32_t y) const { return x << 16 < y << 16; }
};

using OnDevice = thrust::device_vector<uint32_t>;
using OnHost = std::vector<uint32_t>;

bool Same(const OnDevice& got, const OnHost& want) {
  OnHost copy(got.size());
  thrust::copy(ALL(got), copy.begin());
  return copy == want;
}

// In these, a and b on the device mirror x and y on the host.
void TestMaps(OnDevice& a, OnDevice& b, OnHost& x, OnHost& y) {
  thrust::fill(ALL(b), 9);
  std::fill(ALL(y), 9);
  CHECK(Same(b, y));

  thrust::sequence(ALL(a));
  thrust::for_each(ALL(a), Scramble());
  std::iota(ALL(x), 0);
  std::for_each(ALL(x), Scramble());
  CHECK(Same(a, x));

  thrust::transform(ALL(a), b.begin(), b.begin(), cuda::std::plus<uint32_t>());
  std::transform(ALL(x), y.begin(), y.begin(), std::plus());
  CHECK(Same(b, y));
}

void TestSumsAndScans(OnDevice& a, OnDevice& b, OnHost& x, OnHost& y) {
  CHECK(thrust::reduce(ALL(a), uint64_t{}) == std::accumulate(ALL(x), uint64_t{}));
  CHECK(thrust::count_if(ALL(a), Odd()) == std::count_if(ALL(x), Odd()));
  CHECK(thrust::copy_if(ALL(a), b.begin(), Odd()) - b.begin() ==
        std::copy_if(ALL(x), y.begin(), Odd()) - y.begin());
  CHECK(Same(b, y));

  thrust::exclusive_scan(ALL(a), b.begin());
  std::exclusive_scan(ALL(x), y.begin(), 0U);
  CHECK(Same(b, y));
}

void TestSorts(OnDevice& a, OnDevice& b, OnHost& x, OnHost& y) {
  b = a;
  y = x;
  OnDevice order(a.size());
  thrust::sequence(ALL(order));
  thrust::sort_by_key(ALL(b), order.begin());
  std::sort(ALL(y));
  CHECK(Same(b, y));

  thrust::fill(ALL(b), 0);
  thrust::gather(ALL(order), a.begin(), b.begin());
  CHECK(Same(b, y));

  thrust::stable_sort(ALL(a), LowHalfFirst());
  std::stable_sort(ALL(x), LowHalfFirst());
  CHECK(Same(a, x));
}

int main() {
  for (const int size : {1, 1000, 50001}) {
    OnDevice a(size);
    OnDevice b(size);
    OnHost x(size);
    OnHost y(size);
    TestMaps(a, b, x, y);
    TestSumsAndScans(a, b, x, y);
    TestSorts(a, b, x, y);
  }
}
