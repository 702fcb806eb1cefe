// What lets one source serve nvcc and a host compiler.
#pragma once

#ifdef __CUDACC__
#define BIREME_DEVICE __device__ __forceinline__
#define BIREME_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define BIREME_DEVICE inline
#define BIREME_HOST_DEVICE inline
#endif

// An array stays in registers only if the loops that index it are unrolled.
#ifdef __CUDA_ARCH__
#define BIREME_UNROLLED _Pragma("unroll")
#define BIREME_ROLLED _Pragma("unroll 1")
#else
#define BIREME_UNROLLED
#define BIREME_ROLLED
#endif
