#include "kernels/engines.h"

#include <array>

#include "kernels/cpu/cpu_engine.h"
#include "kernels/self_test.h"

namespace bireme {
namespace {

using Made = Result<std::unique_ptr<Engine>>;

Made MakeGpu() { return UnavailableError("this build has no GPU engine"); }

// __builtin_cpu_supports also asks whether the operating system saves the registers.
Made MakeIfma() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512ifma")) {
    return std::make_unique<cpu::CpuEngine>("ifma", cpu::kIfma);
  }
#endif
  return UnavailableError("this CPU lacks AVX-512 IFMA (Intel Ice Lake, AMD Zen 4, or later)");
}

Made MakeAvx2() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return std::make_unique<cpu::CpuEngine>("avx2", cpu::kAvx2);
#endif
  return UnavailableError("this CPU lacks AVX2");
}

Made MakePortable() { return std::make_unique<cpu::CpuEngine>("portable", cpu::kPortable); }

constexpr auto kEngines = std::to_array<EngineEntry>({
    {.name = "cuda", .make = MakeGpu},
    {.name = "ifma", .make = MakeIfma},
    {.name = "avx2", .make = MakeAvx2},
    {.name = "portable", .make = MakePortable},
    {.name = "cuda-emulated", .make = MakeGpu},
});

}  // namespace

std::span<const EngineEntry> Engines() { return kEngines; }

Result<std::unique_ptr<Engine>> OpenEngine(std::string_view name, const RandomSource& random) {
  std::string names = "auto";
  for (const EngineEntry& entry : kEngines) {
    names += Concat(", ", entry.name);
    if (name != "auto" && name != entry.name) continue;
    Made engine = entry.make();
    if (engine.ok()) {
      BIREME_RETURN_IF_ERROR(SelfTest(**engine, random));
      return engine;
    }
    if (name != "auto") {
      return UnavailableError("engine ", name, " is not available: ", engine.status().message(),
                              "; use --engine auto, or see `bireme doctor`");
    }
  }
  return InvalidArgumentError("there is no engine \"", name, "\"; choose one of ", names);
}

}  // namespace bireme
