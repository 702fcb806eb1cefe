// What a launch's kernels would give, worked out from its tables by GMP, once for each row.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kernels/gpu/launch.h"

namespace bireme::bench {

// Thread-safe.
class RememberedResults {
 public:
  RememberedResults();
  ~RememberedResults();

  // Writes the launch's outputs, verdicts and count. A bare power with a long exponent or a wave of
  // rows gives zeros: the engine takes those only to time them.
  void Answer(const gpu::Launch& launch);

 private:
  class Key;

  Key& KeyOf(const gpu::Launch& launch, const gpu::Block& block);

  std::mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<Key>> keys_;
};

}  // namespace bireme::bench
