// Private operations, for a caller that must not mistake a fault for a bad input.
#pragma once

#include <vector>

#include "service/rsa/operation.h"

namespace bireme::cluster {

// Does again those in which the engine failed. Fails if it does so twice; otherwise an operation's
// failure is its input's.
inline Status PerformOrRetry(std::vector<Operation*> operations, Blinder& blinder) {
  for (int attempt = 0; attempt < 2 && !operations.empty(); ++attempt) {
    Perform(operations, blinder);
    std::erase_if(operations, [](const Operation* operation) {
      return operation->status.ok() || operation->status.code() == Code::kInvalidArgument;
    });
  }
  return operations.empty() ? Status() : operations.front()->status;
}

}  // namespace bireme::cluster
