// Correct use of streams, events and host functions, from several threads, on every device.
#include <future>
#include <thread>
#include <vector>

#include "tests/gpu/ptxsim/tests/check.h"

constexpr int kCount = 1000;
constexpr int kBytes = 4 * kCount;
constexpr int kThreadsPerDevice = 20;

// The ways in which a thread waits for its work.
enum Style { kSynchronize, kPoll, kHostFunction, kLegacyStream, kEvent, kStyles };

__device__ uint32_t launches;

__global__ void Square(uint32_t* p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kCount) p[i] *= p[i];
  if (i == 0) atomicAdd(&launches, 1);
}

// Takes the promise over, since the waiting thread destroys the original once it wakes.
void Announce(void* promise) {
  std::promise(std::move(*static_cast<std::promise<void>*>(promise))).set_value();
}

void Wait(int style, cudaStream_t stream, cudaEvent_t event) {
  if (style == kSynchronize) {
    OK(cudaStreamSynchronize(stream));
  } else if (style == kPoll) {
    while (cudaStreamQuery(stream) == cudaErrorNotReady) std::this_thread::yield();
  } else if (style == kHostFunction) {
    std::promise<void> done;
    const std::future<void> signal = done.get_future();
    OK(cudaLaunchHostFunc(stream, Announce, &done));
    signal.wait();
  } else if (style == kLegacyStream) {
    OK(cudaStreamSynchronize(nullptr));  // Waits for the blocking streams.
  } else {
    OK(cudaEventRecord(event, stream));
    OK(cudaEventSynchronize(event));
  }
}

void Pipeline(int device, int style) {
  OK(cudaSetDevice(device));
  cudaStream_t upload;
  cudaStream_t work;
  cudaEvent_t ready;
  OK(cudaStreamCreateWithFlags(&upload, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&work));
  OK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  uint32_t* host = PinnedArray(kCount);
  for (int i = 0; i < kCount; ++i) host[i] = i + style;

  uint32_t* data = nullptr;
  OK(cudaMallocAsync(&data, kBytes, upload));
  OK(cudaMemcpyAsync(data, host, kBytes, cudaMemcpyHostToDevice, upload));
  OK(cudaEventRecord(ready, upload));
  OK(cudaStreamWaitEvent(work, ready));
  Square<<<4, 256, 0, work>>>(data);
  OK(cudaMemcpyAsync(host, data, kBytes, cudaMemcpyDefault, work));
  OK(cudaFreeAsync(data, work));
  Wait(style, work, ready);
  for (uint32_t i = 0; i < kCount; ++i) CHECK(host[i] == (i + style) * (i + style));

  OK(cudaGetLastError());
  OK(cudaEventDestroy(ready));
  OK(cudaFreeHost(host));
  OK(cudaStreamDestroy(upload));
  OK(cudaStreamDestroy(work));
}

uint32_t CountLaunches() {
  uint32_t count = 0;
  OK(cudaMemcpyFromSymbol(&count, launches, sizeof count));
  return count;
}

int main() {
  int devices = 0;
  OK(cudaGetDeviceCount(&devices));
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreadsPerDevice * devices; ++i) {
    threads.emplace_back(Pipeline, i % devices, i / devices % kStyles);
  }
  threads.clear();
  for (int device = 0; device < devices; ++device) {
    OK(cudaSetDevice(device));
    CHECK(CountLaunches() == kThreadsPerDevice);
    OK(cudaDeviceReset());
    CHECK(CountLaunches() == 0);
  }
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, Square, 256, 0));
  std::printf("%d x sm_%d%d, %d SMs, %d blocks each\n", devices, properties.major, properties.minor,
              properties.multiProcessorCount, blocks);
}
