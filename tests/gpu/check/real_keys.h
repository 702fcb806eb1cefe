// RSA keys from nothing but kernels/. They follow from $GPU_CHECK_SEED alone, and so are no secret.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/engine.h"

namespace bireme::check {

// Not seeded, but no cryptographic generator either.
Status Random(std::span<std::byte> out);

struct RealKey {
  std::string name;  // "2048/3"
  int set;           // The one that a key of this size takes.
  Factors factors;
};

// One of each common size whose set is wanted, RSA-2048 first. If `short_primes`, they have the
// same names and sets but primes of 64 bits, for a simulator or a sanitizer.
Result<std::vector<RealKey>> MakeKeys(const Engine& host, bool short_primes,
                                      const std::function<bool(int set)>& wanted);

}  // namespace bireme::check
