// Modular exponentiation with a fixed modulus and exponent.
#pragma once

#include <cstdint>

#include "kernels/core/batch.h"
#include "kernels/core/nat.h"
#include "kernels/core/status.h"

namespace bireme {

inline constexpr size_t kMaxModulusBits = 8192;

// A public exponent may be used in variable time, which is much faster for a sparse one.
enum class Exponent : uint8_t { kSecret, kPublic };

// Fails unless the modulus is odd, above 1 and of at most kMaxModulusBits.
Status CheckModulus(const Nat& modulus);

// x -> x^exponent mod modulus. Immutable and thread-safe. It neither blinds nor checks: a private
// result must come from a Root.
class Power {
 public:
  virtual ~Power() = default;

  // The rows may have any width and exceed the modulus. The results are fully reduced, and have
  // the modulus's width.
  virtual Result<Batch> Run(const Batch& rows) const = 0;
};

}  // namespace bireme
