// device.h on the CUDA runtime and Thrust.
#include <cuda_runtime.h>
#include <thrust/copy.h>
#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <array>
#include <cstdio>
#include <exception>
#include <new>
#include <tuple>
#include <utility>

#include "kernels/core/secret.h"
#include "kernels/gpu/cuda_kernels.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/row_steps.h"
#include "kernels/gpu/shapes.h"

namespace bireme::gpu {
namespace {

// For steps with a thread to a row. Thrust would crowd a few thousand rows onto a few SMs.
constexpr int kRowThreads = 64;

template <class Step>
__global__ void __launch_bounds__(kRowThreads) RowKernel(const __grid_constant__ Step step) {
  const int index = static_cast<int>(blockIdx.x * kRowThreads + threadIdx.x);
  if (index < step.count()) step(index);
}

struct Failed {
  BIREME_HOST_DEVICE bool operator()(uint32_t verdict) const { return verdict != 1; }
};

void Check(cudaError_t error) {
  if (error != cudaSuccess) throw thrust::system_error(error, thrust::cuda_category());
}

Status OutOfMemoryError() {
  return ResourceExhaustedError("out of memory; stop the other programs that use it");
}

// Makes the device this thread's, and turns the exceptions of Thrust and of Check into a status.
template <class Body>
Status On(int device, Body body) {
  try {
    cudaGetLastError();  // Or a launch would report this thread's last failure again.
    Check(cudaSetDevice(device));
    body();
    return {};
  } catch (const std::bad_alloc&) {
    return OutOfMemoryError();
  } catch (const thrust::system_error& error) {
    // A launch can run out too, since CUDA loads a kernel at its first use.
    if (error.code().value() == cudaErrorMemoryAllocation) return OutOfMemoryError();
    return UnavailableError("CUDA failed: ", error.what());
  } catch (const std::exception& error) {
    return UnavailableError("CUDA failed: ", error.what());
  }
}

// On a lost device Thrust's own allocator says that memory has run out, and throws from a
// destructor, which ends the program.
template <class T>
struct Allocator : thrust::device_malloc_allocator<T> {
  static thrust::device_ptr<T> allocate(size_t count) {
    void* data = nullptr;
    Check(cudaMalloc(&data, count * sizeof(T)));
    return thrust::device_ptr<T>(static_cast<T*>(data));
  }
  static void deallocate(thrust::device_ptr<T> data, size_t /*count*/) { cudaFree(data.get()); }
};

template <class T>
using DeviceVector = thrust::device_vector<T, Allocator<T>>;

class DeviceMemory final : public Memory {
 public:
  DeviceMemory(int device, size_t words) : device_(device), vector_(words) {
    Check(cudaStreamSynchronize(nullptr));  // Our streams do not wait for Thrust's zeros.
  }

  ~DeviceMemory() override {
    // A lost device can neither be wiped nor read.
    std::ignore = On(device_, [this] {
      Check(cudaMemset(words().data(), 0, words().size_bytes()));
      Check(cudaStreamSynchronize(nullptr));
    });
  }

  std::span<uint32_t> words() override { return {vector_.data().get(), vector_.size()}; }

 private:
  int device_;
  DeviceVector<uint32_t> vector_;
};

class PinnedMemory final : public Memory {
 public:
  PinnedMemory(int device, size_t words) : device_(device) {
    void* data = nullptr;
    Check(cudaMallocHost(&data, words * sizeof(uint32_t)));
    words_ = {static_cast<uint32_t*>(data), words};
  }

  ~PinnedMemory() override {
    Wipe(words_);
    std::ignore = On(device_, [this] { Check(cudaFreeHost(words_.data())); });
  }

  std::span<uint32_t> words() override { return words_; }

 private:
  int device_;
  std::span<uint32_t> words_;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int device) : device_(device) {}

  ~CudaStream() override {
    std::ignore = On(device_, [this] {
      if (finished_ != nullptr) cudaEventDestroy(finished_);
      if (stream_ != nullptr) cudaStreamDestroy(stream_);
    });
  }

  void Open() {
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    Check(cudaEventCreateWithFlags(&finished_, cudaEventBlockingSync | cudaEventDisableTiming));
  }

  Status Copy(std::span<const uint32_t> from, uint32_t* to) override {
    return On(device_, [&] {
      Check(cudaMemcpyAsync(to, from.data(), from.size_bytes(), cudaMemcpyDefault, stream_));
    });
  }

  Status Zero(std::span<uint32_t> words) override {
    return On(device_,
              [&] { Check(cudaMemsetAsync(words.data(), 0, words.size_bytes(), stream_)); });
  }

  Status Run(Stage stage, const Launch& launch) override {
    return On(device_, [&] {
      if (stage == Stage::kPack) ForEach(Pack{launch});
      if (stage == Stage::kOperate) Exponentiate(launch, kOperation);
      if (stage == Stage::kRecombine) ForEachRow(Recombine{launch});
      if (stage == Stage::kReencrypt) Exponentiate(launch, kCheck);
      if (stage == Stage::kVerify) ForEachRow(Verify{launch});
      if (stage == Stage::kUnpack) ForEach(Unpack{launch});
      Check(cudaGetLastError());
    });
  }

  Status Wait(bool soon) override {
    return On(device_, [&] {
      if (!soon) Check(cudaEventRecord(finished_, stream_));
      Check(soon ? cudaStreamSynchronize(stream_) : cudaEventSynchronize(finished_));
    });
  }

  Result<std::vector<int>> FailedRows(const Launch& launch) override {
    std::vector<int> rows;
    BIREME_RETURN_IF_ERROR(On(device_, [&] {
      DeviceVector<int> failed(launch.rows);
      Allocator<char> scratch;
      const thrust::counting_iterator<int> first(0);
      const auto end = thrust::copy_if(thrust::cuda::par(scratch), first, first + launch.rows,
                                       launch.verdicts, failed.begin(), Failed());
      rows.resize(end - failed.begin());
      thrust::copy(failed.begin(), end, rows.begin());
    }));
    return rows;
  }

 private:
  template <class Step>
  void ForEach(const Step& step) const {
    thrust::for_each_n(thrust::cuda::par_nosync.on(stream_), thrust::counting_iterator<int>(0),
                       step.count(), step);
  }

  template <class Step>
  void ForEachRow(const Step& step) const {
    RowKernel<<<(step.count() + kRowThreads - 1) / kRowThreads, kRowThreads, 0, stream_>>>(step);
  }

  void Exponentiate(const Launch& launch, Pass pass) const {
    const dim3 grid(launch.block_count, launch.layout.primes);
    const size_t words = kShapes[launch.shape].SharedWordsFor(launch.warps, launch.near);
    CudaKernelFor(launch.shape)<<<grid, 32 * launch.warps, 4 * words, stream_>>>(launch, pass);
  }

  int device_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t finished_ = nullptr;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, int driver) {
    cudaDeviceProp properties{};
    Check(cudaGetDeviceProperties(&properties, index));
    std::array<char, 32> bus_id{};
    std::snprintf(bus_id.data(), bus_id.size(), "%08x:%02x:%02x.0", properties.pciDomainID,
                  properties.pciBusID, properties.pciDeviceID);
    info_ = {.index = index,
             .name = properties.name,
             .architecture = 10 * properties.major + properties.minor,
             .sms = properties.multiProcessorCount,
             .driver = Concat(driver / 1000, ".", driver % 1000 / 10),
             .bus_id = bus_id.data(),
             .shared_words = static_cast<int>(properties.sharedMemPerBlockOptin / 4),
             .max_warps = properties.maxThreadsPerBlock / 32};
    info_.wgmma = BIREME_WGMMA != 0 && info_.architecture == 90;
  }

  const DeviceInfo& info() const override { return info_; }

  Result<std::unique_ptr<Memory>> Allocate(Place place, size_t words) override {
    std::unique_ptr<Memory> memory;
    BIREME_RETURN_IF_ERROR(On(info_.index, [&] {
      if (place == Place::kPinned) {
        memory = std::make_unique<PinnedMemory>(info_.index, words);
      } else {
        memory = std::make_unique<DeviceMemory>(info_.index, words);
      }
    }));
    return memory;
  }

  Result<std::unique_ptr<Stream>> OpenStream() override {
    auto stream = std::make_unique<CudaStream>(info_.index);
    BIREME_RETURN_IF_ERROR(On(info_.index, [&] {
      stream->Open();
      for (int shape = 0; std::cmp_less(shape, kShapes.size()); ++shape) {
        Check(cudaFuncSetAttribute(CudaKernelFor(shape),
                                   cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   4 * info_.shared_words));
      }
    }));
    return stream;
  }

 private:
  DeviceInfo info_;
};

}  // namespace

Result<Devices> FindCudaDevices() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return UnavailableError("there is no GPU with an NVIDIA driver");
  }
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    return UnavailableError("the NVIDIA driver is too old for CUDA ", CUDART_VERSION / 1000,
                            " (update it, or build with an older CUDA)");
  }
  if (error != cudaSuccess || count == 0) {
    return UnavailableError("the NVIDIA driver finds no GPU (", cudaGetErrorString(error), ")");
  }
  Devices devices;
  try {
    for (int i = 0; i < count; ++i) devices.push_back(std::make_unique<CudaDevice>(i, driver));
  } catch (const std::exception& failure) {
    return UnavailableError("the NVIDIA driver cannot describe its GPUs: ", failure.what());
  }
  return devices;
}

}  // namespace bireme::gpu
