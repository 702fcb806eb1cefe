// Runtime calls for errors, versions and devices. The ptxsim script generates cudaGetErrorName.
#include <utility>

#include "tests/gpu/ptxsim/src/runtime.h"

namespace ptxsim {
namespace {

thread_local int device_in_use;
thread_local cudaError_t last_error;

int ValidDevice(int device) {
  Require(GetOptions().devices > 0, cudaErrorNoDevice);
  Require(device >= 0 && device < GetOptions().devices, cudaErrorInvalidDevice, "device ", device);
  return device;
}

// Calls visit(attribute, field, value) for all that is both an attribute and a property.
template <class Visit>
void ForEachProperty(int device, cudaDeviceProp& properties, Visit visit) {
  const Profile& gpu = GetOptions().gpu;
  visit(cudaDevAttrComputeCapabilityMajor, properties.major, gpu.arch / 10);
  visit(cudaDevAttrComputeCapabilityMinor, properties.minor, gpu.arch % 10);
  visit(cudaDevAttrMultiProcessorCount, properties.multiProcessorCount, gpu.sms);
  visit(cudaDevAttrWarpSize, properties.warpSize, 32);
  visit(cudaDevAttrMaxThreadsPerBlock, properties.maxThreadsPerBlock, 1024);
  visit(cudaDevAttrMaxBlockDimX, properties.maxThreadsDim[0], 1024);
  visit(cudaDevAttrMaxGridDimX, properties.maxGridSize[0], INT32_MAX);
  visit(cudaDevAttrMaxBlockDimY, properties.maxThreadsDim[1], 1024);
  visit(cudaDevAttrMaxGridDimY, properties.maxGridSize[1], 65535);
  visit(cudaDevAttrMaxBlockDimZ, properties.maxThreadsDim[2], 64);
  visit(cudaDevAttrMaxGridDimZ, properties.maxGridSize[2], 65535);
  visit(cudaDevAttrMaxThreadsPerMultiProcessor, properties.maxThreadsPerMultiProcessor,
        gpu.threads_per_sm);
  visit(cudaDevAttrMaxBlocksPerMultiprocessor, properties.maxBlocksPerMultiProcessor,
        gpu.blocks_per_sm);
  visit(cudaDevAttrMaxRegistersPerBlock, properties.regsPerBlock, 65536);
  visit(cudaDevAttrMaxRegistersPerMultiprocessor, properties.regsPerMultiprocessor, 65536);
  visit(cudaDevAttrMaxSharedMemoryPerBlock, properties.sharedMemPerBlock, 48 << 10);
  visit(cudaDevAttrMaxSharedMemoryPerBlockOptin, properties.sharedMemPerBlockOptin,
        gpu.shared_kib_per_block << 10);
  visit(cudaDevAttrMaxSharedMemoryPerMultiprocessor, properties.sharedMemPerMultiprocessor,
        (gpu.shared_kib_per_block + 1) << 10);
  visit(cudaDevAttrReservedSharedMemoryPerBlock, properties.reservedSharedMemPerBlock, 1024);
  visit(cudaDevAttrTotalConstantMemory, properties.totalConstMem, 65536);
  visit(cudaDevAttrL2CacheSize, properties.l2CacheSize, gpu.l2_mib << 20);
  visit(cudaDevAttrUnifiedAddressing, properties.unifiedAddressing, 1);
  visit(cudaDevAttrCanMapHostMemory, properties.canMapHostMemory, 1);
  visit(cudaDevAttrManagedMemory, properties.managedMemory, 1);
  visit(cudaDevAttrMemoryPoolsSupported, properties.memoryPoolsSupported, 1);
  visit(cudaDevAttrConcurrentKernels, properties.concurrentKernels, 1);
  visit(cudaDevAttrAsyncEngineCount, properties.asyncEngineCount, 2);
  visit(cudaDevAttrCooperativeLaunch, properties.cooperativeLaunch, 0);
  visit(cudaDevAttrClusterLaunch, properties.clusterLaunch, 0);
  visit(cudaDevAttrEccEnabled, properties.ECCEnabled, 1);
  visit(cudaDevAttrIntegrated, properties.integrated, 0);
  visit(cudaDevAttrPciBusId, properties.pciBusID, device + 1);
  visit(cudaDevAttrPciDeviceId, properties.pciDeviceID, 0);
  visit(cudaDevAttrPciDomainId, properties.pciDomainID, 0);
  visit(cudaDevAttrGlobalMemoryBusWidth, properties.memoryBusWidth, 1);
}

int Attribute(cudaDeviceAttr wanted, int device) {
  if (wanted == cudaDevAttrClockRate || wanted == cudaDevAttrMemoryClockRate) return 1;
  if (wanted == cudaDevAttrComputeMode) return cudaComputeModeDefault;
  int result = -1;
  cudaDeviceProp unused = {};
  ForEachProperty(device, unused, [&](cudaDeviceAttr attribute, auto&, int value) {
    if (attribute == wanted) result = value;
  });
  if (result < 0) Fail("unsupported attribute ", wanted);
  return result;
}

cudaDeviceProp Properties(int device) {
  const Profile& gpu = GetOptions().gpu;
  cudaDeviceProp properties = {};
  ForEachProperty(device, properties,
                  [](cudaDeviceAttr, auto& field, int value) { field = value; });
  std::snprintf(properties.name, sizeof properties.name, "ptxsim %s (simulated)", gpu.name);
  properties.totalGlobalMem = static_cast<size_t>(gpu.memory_gib) << 30;
  properties.uuid.bytes[15] = static_cast<char>(device + 1);
  return properties;
}

}  // namespace

std::mutex api_mutex;

cudaError_t ApiCall(const char* name, const std::function<void()>& body) {
  try {
    const std::scoped_lock lock(api_mutex);
    body();
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    if (!refusal.why.empty()) {
      Note(name, " returns ", cudaGetErrorName(refusal.code), ": ", refusal.why);
    }
    if (refusal.code != cudaErrorNotReady) last_error = refusal.code;
    return refusal.code;
  } catch (const std::exception& error) {
    Die(name, ": ", error.what());
  }
}

int CurrentDevice() { return ValidDevice(device_in_use); }

std::atomic<cudaError_t>& StickyError(int device) {
  static auto* errors = new std::atomic<cudaError_t>[GetOptions().devices + 1]();
  return errors[device];
}

void RequireHealthy(int device) {
  const cudaError_t error = StickyError(device);
  Require(error == cudaSuccess, error);
}

// With C linkage these are the functions that CUDA's header declares, whatever the namespace.
extern "C" {

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaPeekAtLastError() {
  return ApiCall(__func__, [] {
    RequireHealthy(device_in_use);
    Require(last_error == cudaSuccess, last_error);
  });
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();  // Makes a sticky error the last one again.
  return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  return ApiCall(__func__, [&] { *version = GetOptions().driver; });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return ApiCall(__func__, [&] { *version = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return ApiCall(__func__, [&] {
    Require(GetOptions().driver / 1000 >= CUDART_VERSION / 1000, cudaErrorInsufficientDriver);
    *count = GetOptions().devices;
    Require(*count > 0, cudaErrorNoDevice);
  });
}

cudaError_t cudaGetDevice(int* device) {
  return ApiCall(__func__, [&] { *device = CurrentDevice(); });
}

cudaError_t cudaSetDevice(int device) {
  return ApiCall(__func__, [&] { device_in_use = ValidDevice(device); });
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) {
  return ApiCall(__func__, [] { CurrentDevice(); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return ApiCall(__func__, [&] { *properties = Properties(ValidDevice(device)); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return ApiCall(__func__, [&] { *value = Attribute(attribute, ValidDevice(device)); });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int size, int device) {
  return ApiCall(__func__,
                 [&] { std::snprintf(id, size, "0000:%02x:00.0", ValidDevice(device) + 1); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int /*device*/, int /*peer*/) {
  return ApiCall(__func__, [&] { *can_access = 0; });
}

cudaError_t cudaDeviceSynchronize() {
  return ApiCall(__func__, [] { FinishDevice(CurrentDevice()); });
}

}  // extern "C"
}  // namespace ptxsim
