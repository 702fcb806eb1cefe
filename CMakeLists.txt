cmake_minimum_required(VERSION 3.24)
project(bireme VERSION 0.1.0 LANGUAGES C CXX)  # gRPC's CMake package needs C.

option(BIREME_GRPC "Build the server, the client and the command line, which need gRPC" ON)
option(BIREME_TESTS "Build the tests" OFF)

include(kernels/settings.cmake)
set(BIREME_VERSION_DEFINITION BIREME_VERSION="${PROJECT_VERSION}")

find_package(Threads REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

add_subdirectory(kernels)
if(BIREME_GRPC)
  find_package(Protobuf REQUIRED)
  find_package(gRPC CONFIG REQUIRED)
  find_package(spdlog REQUIRED)
  add_subdirectory(proto)
  add_subdirectory(clients)
endif()
add_subdirectory(service)

if(BIREME_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
