// Stands in for kernels/engines.cc under libFuzzer. The configuration asks only for the engines'
// names, and the engines would take most of the time to build.
#include "kernels/engines.h"

namespace bireme {

std::span<const EngineEntry> Engines() {
  static constexpr EngineEntry kPortable = {.name = "portable"};
  return {&kPortable, 1};
}

}  // namespace bireme
