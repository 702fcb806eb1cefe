// Which keys are strong enough to use.
#pragma once

#include <cstddef>

#include "kernels/core/status.h"
#include "service/base/bytes.h"

namespace bireme {

// Whether --allow-weak was given.
enum class Weak : bool { kRefuse, kAllow };

Status CheckKeyBits(size_t bits, Weak weak);

// For a key that comes without its primes: fails if the modulus is a prime or a prime's power, or
// has a factor below 2^20. Requires: it is odd, big-endian and longer than that.
Status CheckModulusVarTime(ByteView modulus);

// With more primes than this, the elliptic-curve method finds one before the sieve could factor the
// modulus. The limits are OpenSSL's.
size_t SafePrimeCount(size_t bits);

}  // namespace bireme
