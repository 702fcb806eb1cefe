#include "kernels/engines.h"

#include <array>
#include <utility>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "kernels/cpu/cpu_engine.h"
#include "kernels/cpu/self_test.h"
#include "kernels/emulator/emulated_device.h"
#include "kernels/offload/deadlines.h"
#include "kernels/offload/gpu_engine.h"
#include "kernels/offload/hybrid_engine.h"

namespace bireme {
namespace {

using offload::GpuEngine;
using offload::OnFailure;
using Opened = Result<std::unique_ptr<Engine>>;

Opened OpenLanes(const char* name, const cpu::InstructionSet& isa, const RandomSource& random) {
  auto engine = std::make_unique<cpu::CpuEngine>(name, isa);
  BIREME_RETURN_IF_ERROR(SelfTest(*engine, random));
  return engine;
}

#ifdef __x86_64__
bool IsZen5OrLater() {
  std::array<unsigned, 4> id{};
  __get_cpuid(1, &id[0], &id[1], &id[2], &id[3]);  // NOLINT(readability-container-data-pointer)
  const unsigned family = (id[0] >> 8 & 0xf) + (id[0] >> 20 & 0xff);
  return __builtin_cpu_is("amd") && family >= 0x1a;
}
#endif

// __builtin_cpu_supports also asks whether the operating system saves the registers.
Opened OpenIfma([[maybe_unused]] const RandomSource& random, const GpuOptions& /*options*/) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512ifma")) {
    return OpenLanes("ifma", IsZen5OrLater() ? cpu::kIfmaWide : cpu::kIfma, random);
  }
#endif
  return UnavailableError("this CPU lacks AVX-512 IFMA (Intel Ice Lake, AMD Zen 4, or later)");
}

Opened OpenAvx2([[maybe_unused]] const RandomSource& random, const GpuOptions& /*options*/) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return OpenLanes("avx2", cpu::kAvx2, random);
#endif
  return UnavailableError("this CPU lacks AVX2");
}

Opened OpenPortable(const RandomSource& random, const GpuOptions& /*options*/) {
  return OpenLanes("portable", cpu::kPortable, random);
}

Opened OpenDevices(const char* name, gpu::Devices devices, const RandomSource& random,
                   const GpuOptions& options) {
  BIREME_ASSIGN_OR_RETURN(auto host, OpenCpuEngine(random));
  BIREME_ASSIGN_OR_RETURN(auto engine, GpuEngine::Open(name, std::move(devices), std::move(host),
                                                       options, OnFailure::kStop, random));
  return engine;
}

Opened OpenCuda(const RandomSource& random, const GpuOptions& options) {
  Result<gpu::Devices> devices = FindGpus(options);
  if (!devices.ok()) return UnavailableError(devices.status().message());
  return OpenDevices("cuda", *std::move(devices), random, options);
}

Opened OpenEmulator(const RandomSource& random, const GpuOptions& options) {
  gpu::Devices devices;
  devices.push_back(gpu::MakeEmulatedDevice());
  GpuOptions untimed = options;
  untimed.tuning_time = {};
  return OpenDevices("cuda-emulated", std::move(devices), random, untimed);
}

Opened OpenAuto(const RandomSource& random, const GpuOptions& options) {
  BIREME_ASSIGN_OR_RETURN(auto cpu, OpenCpuEngine(random));
  if (options.gpu_from == GpuOptions::kNever) return cpu;
  Result<gpu::Devices> devices = FindGpus(options);
  if (devices.ok()) {
    return offload::OpenHybrid("cuda", *std::move(devices), std::move(cpu), options, random);
  }
  const Status why = devices.status();
  if (!options.gpus.empty()) return UnavailableError("--gpus names a GPU, but ", why.message());
  if (why.code() != Code::kNotFound) options.warn(why.message() + "; computing on the CPU alone");
  return cpu;
}

constexpr auto kEngines = std::to_array<EngineEntry>({
    {.name = "cuda", .on_cpu = false, .open = OpenCuda},
    {.name = "ifma", .on_cpu = true, .open = OpenIfma},
    {.name = "avx2", .on_cpu = true, .open = OpenAvx2},
    {.name = "portable", .on_cpu = true, .open = OpenPortable},
    {.name = "cuda-emulated", .on_cpu = false, .open = OpenEmulator},
});

}  // namespace

std::span<const EngineEntry> Engines() { return kEngines; }

Opened OpenEngine(std::string_view name, const RandomSource& random, const GpuOptions& options) {
  if (name == "auto") return OpenAuto(random, options);
  std::string names = "auto";
  for (const EngineEntry& entry : kEngines) {
    names += Concat(", ", entry.name);
    if (name != entry.name) continue;
    Opened engine = entry.open(random, options);
    if (engine.status().code() != Code::kUnavailable) return engine;
    return UnavailableError("engine ", name, " is not available: ", engine.status().message(),
                            "; use --engine auto, or see `bireme doctor`");
  }
  return InvalidArgumentError("there is no engine \"", name, "\"; choose one of ", names);
}

Result<gpu::Devices> FindGpus(const GpuOptions& options) {
  return offload::FindWithDeadline(gpu::FindCudaDevices, options.timeout);
}

Opened OpenCpuEngine(const RandomSource& random) {
  for (const auto open : {OpenIfma, OpenAvx2}) {
    Opened engine = open(random, {});
    if (engine.status().code() != Code::kUnavailable) return engine;
  }
  return OpenPortable(random, {});
}

}  // namespace bireme
