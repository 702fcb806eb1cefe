# Batched modular arithmetic. Also a project by itself, which needs only a compiler.
cmake_minimum_required(VERSION 3.24)
if(NOT PROJECT_NAME)
  project(bireme_kernels CXX)
  include(settings.cmake)
endif()

bireme_library(core
  core/blinding.cc core/factors.cc core/general_root.cc core/inverse.cc core/modulus.cc
  core/nat.cc core/root.cc core/secret.cc core/words.cc)

bireme_library(cpu
  cpu/cpu_engine.cc cpu/lane_power.cc cpu/lane_root.cc cpu/numbers.cc cpu/portable.cc cpu/ring.cc
  USES bireme_core)
set_property(SOURCE cpu/portable.cc PROPERTY COMPILE_OPTIONS ${BIREME_KERNEL_OPTIONS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(bireme_cpu PRIVATE cpu/avx2.cc cpu/ifma.cc)
  set_property(SOURCE cpu/avx2.cc PROPERTY COMPILE_OPTIONS ${BIREME_KERNEL_OPTIONS} -mavx2)
  set_property(SOURCE cpu/ifma.cc PROPERTY COMPILE_OPTIONS ${BIREME_KERNEL_OPTIONS}
    -mavx512f -mavx512dq -mavx512vl -mavx512ifma)
endif()

bireme_library(engines engines.cc self_test.cc USES bireme_cpu)
