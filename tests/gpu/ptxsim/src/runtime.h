// What the api_*.cc files share: the lock, error handling and the queues of deferred work.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "tests/gpu/ptxsim/src/memory.h"

namespace ptxsim {

extern std::mutex api_mutex;

// Thrown to make a runtime call return an error. The reason is printed unless it is empty.
struct Refusal {
  cudaError_t code;
  std::string why;
};

template <class... Parts>
void Require(bool condition, cudaError_t code, const Parts&... why) {
  if (!condition) throw Refusal{.code = code, .why = Concat(why...)};
}

// Runs the body of a runtime call under the lock and turns a Refusal into its error code.
cudaError_t ApiCall(const char* name, const std::function<void()>& body);

int CurrentDevice();
// The error with which a device was lost. It is never cleared.
std::atomic<cudaError_t>& StickyError(int device);
void RequireHealthy(int device);

// Work runs, without the lock, on the first thread that waits for it.
struct Work;
using WorkPtr = std::shared_ptr<Work>;
WorkPtr Enqueue(cudaStream_t handle, std::function<void()> run);
void Finish(const WorkPtr& work);
void FinishStream(cudaStream_t stream);
void FinishDevice(int device);
int DeviceOf(cudaStream_t stream);

// Returns the current device's instance of a __device__ or __constant__ variable.
BufferPtr VariableOf(const void* host_symbol);
void UnloadModules(int device);

}  // namespace ptxsim
