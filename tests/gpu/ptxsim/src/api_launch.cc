// Fat binaries, kernels and launches, including the entry points that nvcc's stubs call.
#include <fatbinary_section.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/gpu/ptxsim/src/machine.h"
#include "tests/gpu/ptxsim/src/runtime.h"

namespace ptxsim {
namespace {

constexpr int kDefaultSharedLimit = 48 << 10;

// A registered fat binary.
struct Image {
  const __fatBinC_Wrapper_t* wrapper = nullptr;
  std::map<int, std::unique_ptr<Program>> programs;    // By device, loaded on first use.
  std::map<std::pair<int, Name>, int> dynamic_limits;  // By device and kernel.
};

// A kernel or a variable.
struct Entry {
  Image* image;
  Name name;
};

// A kernel as loaded on the current device.
struct Kernel {
  const Program& program;
  const Code& code;
  int static_shared;
  int& dynamic_limit;
};

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  cudaStream_t stream;
};

// The PTX or the machine code of a fat binary for one architecture.
struct Variant {
  bool RunsOn(uint32_t device_arch) const {
    if (arch_specific) return arch == device_arch;
    return arch <= device_arch && (is_ptx || arch / 10 == device_arch / 10);
  }
  // A device prefers the highest rank that it can run.
  uint32_t rank() const { return 2 * arch + (arch_specific ? 1 : 0); }

  uint32_t arch;
  bool arch_specific;  // As sm_90a is.
  bool is_ptx;
  bool compressed;
  Name payload;
};

// By host address. Outlives the program's static objects.
auto& entries = *new std::map<const void*, Entry>;
thread_local std::vector<Configuration> configurations;

template <class T>
T Field(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// The container is not documented; the offsets were read from nvcc 13's output.
std::vector<Variant> ReadVariants(const __fatBinC_Wrapper_t& wrapper) {
  if (wrapper.version != FATBINC_VERSION) Fail("separate compilation (-rdc) is not supported");
  const auto* header = reinterpret_cast<const char*>(wrapper.data);
  const char* at = header + Field<uint16_t>(header + 6);
  const char* end = at + Field<uint64_t>(header + 8);
  std::vector<Variant> variants;
  while (at < end) {
    const char* payload = at + Field<uint32_t>(at + 4);
    const auto payload_bytes = Field<uint64_t>(at + 8);
    const auto flags = Field<uint32_t>(at + 40);
    variants.push_back({.arch = Field<uint32_t>(at + 28),
                        .arch_specific = (flags >> 20 & 1) != 0,
                        .is_ptx = Field<uint16_t>(at) == 1,
                        .compressed = (flags & 0xA000) != 0,
                        .payload = Name(payload, payload_bytes)});
    at = payload + payload_bytes;
  }
  return variants;
}

// Returns the PTX of the variant that the device would run.
Name ChoosePtx(const __fatBinC_Wrapper_t& wrapper) {
  const uint32_t arch = GetOptions().gpu.arch;
  std::vector<Variant> variants = ReadVariants(wrapper);
  std::erase_if(variants, [&](const Variant& variant) { return !variant.RunsOn(arch); });
  Require(!variants.empty(), cudaErrorNoKernelImageForDevice, "nothing was built for sm_", arch);
  const Variant best = std::ranges::max(variants, {}, &Variant::rank);
  Name ptx;
  for (const Variant& variant : variants) {
    if (variant.rank() == best.rank() && variant.is_ptx && !variant.compressed) {
      ptx = variant.payload.substr(0, variant.payload.find('\0'));
    }
  }
  if (ptx.empty()) {
    Fail("no uncompressed PTX: build with --no-compress and code=compute_", best.arch,
         best.arch_specific ? "a" : "");
  }
  return ptx;
}

const Entry& FindEntry(const void* host_address, cudaError_t if_unknown) {
  const auto found = entries.find(host_address);
  Require(found != entries.end(), if_unknown, "not a kernel or device variable");
  return found->second;
}

const Program& LoadOnCurrentDevice(Image& image) {
  std::unique_ptr<Program>& program = image.programs[CurrentDevice()];
  if (program == nullptr) {
    program = std::make_unique<Program>(ChoosePtx(*image.wrapper), CurrentDevice());
  }
  return *program;
}

Kernel KernelOf(const void* host_address) {
  const Entry& entry = FindEntry(host_address, cudaErrorInvalidDeviceFunction);
  const Program& program = LoadOnCurrentDevice(*entry.image);
  Require(program.code.contains(entry.name), cudaErrorInvalidDeviceFunction, entry.name,
          " is not in the PTX");
  const Code& code = program.code.at(entry.name);
  const int static_shared = SharedLayout(code).static_bytes;
  const auto [limit, is_new] = entry.image->dynamic_limits.try_emplace(
      {CurrentDevice(), entry.name}, kDefaultSharedLimit - static_shared);
  return {.program = program,
          .code = code,
          .static_shared = static_shared,
          .dynamic_limit = limit->second};
}

bool FitsDynamicShared(const Kernel& kernel, size_t bytes) {
  const size_t limit = kernel.dynamic_limit;
  return bytes <= limit;
}

void RequireLaunchable(const Kernel& kernel, const Configuration& configuration) {
  const dim3 grid = configuration.grid;
  const dim3 block = configuration.block;
  const Function& function = *kernel.code.function;
  const Name name = kernel.code.name;
  const uint64_t threads = uint64_t{block.x} * block.y * block.z;
  Require(DeviceOf(configuration.stream) == CurrentDevice(), cudaErrorInvalidResourceHandle,
          "the stream is on another device");
  const bool block_fits = threads != 0 && threads <= 1024 && block.z <= 64;
  const bool grid_fits = grid.x - 1 < INT32_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535;
  Require(block_fits && grid_fits, cudaErrorInvalidConfiguration, "bad grid or block for ", name);
  Require(threads <= function.max_threads && threads >= function.required_threads,
          cudaErrorInvalidValue, threads, " threads break the launch bounds of ", name);
  Require(FitsDynamicShared(kernel, configuration.shared), cudaErrorInvalidValue,
          configuration.shared, " bytes of dynamic shared memory exceed the ", kernel.dynamic_limit,
          " allowed for ", name);
}

std::vector<uint8_t> PackParameters(const Function& function, void* const* arguments) {
  std::vector<uint8_t> bytes(function.parameter_bytes);
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const Symbol& parameter = *function.parameters[i];
    std::memcpy(&bytes[parameter.place], arguments[i], parameter.size);
  }
  return bytes;
}

void RunOrLoseDevice(Launch& launch) {
  while (launch.number == GetOptions().stall) pause();
  try {
    if (launch.number == GetOptions().lose_device) throw Trap{.from_assert = false};
    launch.Run();
  } catch (const Trap& trap) {
    Note("device ", launch.device, " is lost in launch ", launch.number, ", ", launch.kernel.name);
    StickyError(launch.device) = trap.from_assert ? cudaErrorAssert : cudaErrorLaunchFailure;
  }
}

void EnqueueLaunch(const void* function, const Configuration& configuration, void** arguments) {
  static uint64_t launches = 0;
  const Kernel kernel = KernelOf(function);
  RequireLaunchable(kernel, configuration);
  ++launches;
  Require(launches != GetOptions().fail_launch, cudaErrorMemoryAllocation, "injected at launch ",
          launches);
  const dim3 grid = configuration.grid;
  const dim3 block = configuration.block;
  Launch launch = {.program = kernel.program,
                   .kernel = kernel.code,
                   .grid = {grid.x, grid.y, grid.z},
                   .block = {block.x, block.y, block.z},
                   .dynamic_shared = configuration.shared,
                   .number = launches,
                   .device = CurrentDevice(),
                   .parameters = PackParameters(*kernel.code.function, arguments)};
  Enqueue(configuration.stream,
          [launch = std::move(launch)]() mutable { RunOrLoseDevice(launch); });
}

cudaFuncAttributes Attributes(const Kernel& kernel) {
  const std::string arch(kernel.program.module.target.substr(std::strlen("sm_")));
  cudaFuncAttributes attributes = {};
  attributes.sharedSizeBytes = kernel.static_shared;
  attributes.maxDynamicSharedSizeBytes = kernel.dynamic_limit;
  attributes.maxThreadsPerBlock = kernel.code.function->max_threads;
  attributes.ptxVersion = std::stoi(arch);
  attributes.binaryVersion = GetOptions().gpu.arch;
  return attributes;
}

void SetAttribute(const Kernel& kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) {
    Fail("unsupported attribute ", attribute);
  }
  const int room = (GetOptions().gpu.shared_kib_per_block << 10) - kernel.static_shared;
  Require(value >= 0 && value <= room, cudaErrorInvalidValue, "the device has room for ", room,
          " bytes, not ", value);
  kernel.dynamic_limit = value;
}

// Registers are assigned only by ptxas, so they do not count here.
int Occupancy(const Kernel& kernel, int threads, size_t shared) {
  const Profile& gpu = GetOptions().gpu;
  Require(threads > 0, cudaErrorInvalidValue, "no threads");
  if (std::cmp_greater(threads, kernel.code.function->max_threads)) return 0;
  if (!FitsDynamicShared(kernel, shared)) return 0;
  const int by_threads = gpu.threads_per_sm / RoundUp(threads, kWarpSize);
  // The driver keeps 1 KiB of shared memory for each block.
  const int by_shared =
      ((gpu.shared_kib_per_block + 1) << 10) / RoundUp(kernel.static_shared + shared + 1024, 128);
  return std::min({gpu.blocks_per_sm, by_threads, by_shared});
}

void RegisterEntry(void** image, const void* host_address, const char* name) {
  const std::scoped_lock lock(api_mutex);
  entries[host_address] = {.image = reinterpret_cast<Image*>(image), .name = name};
}

}  // namespace

BufferPtr VariableOf(const void* host_symbol) {
  const Entry& entry = FindEntry(host_symbol, cudaErrorInvalidSymbol);
  return FindBuffer(LoadOnCurrentDevice(*entry.image).module.globals.symbols.at(entry.name).place);
}

void UnloadModules(int device) {
  for (const auto& [address, entry] : entries) {
    entry.image->programs.erase(device);
    entry.image->dynamic_limits.erase({device, entry.name});
  }
}

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  auto* image = new Image;
  image->wrapper = static_cast<const __fatBinC_Wrapper_t*>(wrapper);
  return reinterpret_cast<void**>(image);
}

void __cudaRegisterFatBinaryEnd(void** /*image*/) {}
void __cudaUnregisterFatBinary(void** /*image*/) {}
char __cudaInitModule(void** /*image*/) { return 1; }

// The stubs pass more arguments to these two, but only the first four matter.
void __cudaRegisterFunction(void** image, const char* host, char* /*device*/, const char* name) {
  RegisterEntry(image, host, name);
}

void __cudaRegisterVar(void** image, char* host, char* /*device*/, const char* name) {
  RegisterEntry(image, host, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.push_back({.grid = grid, .block = block, .shared = shared, .stream = stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  const Configuration& configuration = configurations.back();
  *grid = configuration.grid;
  *block = configuration.block;
  *shared = configuration.shared;
  *stream = configuration.stream;
  configurations.pop_back();
  return cudaSuccess;
}

// A kernel's handle is the address of its stub.
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return ApiCall(__func__,
                 [&] { *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function)); });
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return cudaGetKernel(kernel, function);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  const Configuration configuration = {
      .grid = grid, .block = block, .shared = shared, .stream = stream};
  return ApiCall(__func__, [&] { EnqueueLaunch(function, configuration, arguments); });
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return ApiCall(__func__, [&] {
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      if (config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization) {
        Fail("unsupported launch attribute ", config->attrs[i].id);
      }
    }
    const Configuration configuration = {.grid = config->gridDim,
                                         .block = config->blockDim,
                                         .shared = config->dynamicSmemBytes,
                                         .stream = config->stream};
    EnqueueLaunch(function, configuration, arguments);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return ApiCall(__func__, [&] { *attributes = Attributes(KernelOf(function)); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return ApiCall(__func__, [&] { SetAttribute(KernelOf(function), attribute, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache /*preference*/) {
  return ApiCall(__func__, [&] { KernelOf(function); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared,
                                                                   unsigned /*flags*/) {
  return ApiCall(__func__, [&] { *blocks = Occupancy(KernelOf(function), threads, shared); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared) {
  return ApiCall(__func__, [&] { *blocks = Occupancy(KernelOf(function), threads, shared); });
}

}  // extern "C"
}  // namespace ptxsim
