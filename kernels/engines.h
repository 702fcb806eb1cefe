// The one table of engines.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "kernels/core/engine.h"

namespace bireme {

struct EngineEntry {
  std::string_view name;
  // Fails with the reason if this machine or this build cannot run the engine.
  Result<std::unique_ptr<Engine>> (*make)();
};

// Fastest first.
std::span<const EngineEntry> Engines();

// Returns an engine that has passed its self-test. "auto" is the fastest that this machine has. An
// engine that is missing or fails is an error: another never stands in for it.
Result<std::unique_ptr<Engine>> OpenEngine(std::string_view name, const RandomSource& random);

}  // namespace bireme
