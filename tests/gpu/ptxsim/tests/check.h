// Helpers for the self-test's programs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

inline void Check(bool holds, int line, const char* condition) {
  if (holds) return;
  std::printf("wrong at line %d: %s\n", line, condition);
  std::exit(1);
}

#define CHECK(condition) Check(condition, __LINE__, #condition)
#define OK(call) CHECK((call) == cudaSuccess)

template <class T = uint32_t>
T* DeviceArray(size_t n) {
  T* array = nullptr;
  OK(cudaMalloc(&array, n * sizeof(T)));
  return array;
}

template <class T = uint32_t>
T* PinnedArray(size_t n) {
  T* array = nullptr;
  OK(cudaMallocHost(&array, n * sizeof(T)));
  return array;
}

inline void WaitForKernel() {
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
}

__device__ inline uint32_t SharedAddress(const void* p) { return __cvta_generic_to_shared(p); }
