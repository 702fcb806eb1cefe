// Which keys are strong enough to use.
#pragma once

#include <cstddef>

#include "kernels/core/status.h"

namespace bireme {

// Whether --allow-weak was given.
enum class Weak : bool { kRefuse, kAllow };

Status CheckKeyBits(size_t bits, Weak weak);
Status CheckShortestPrime(size_t prime_bits, Weak weak);

// With more primes than this, the elliptic-curve method finds one before the sieve could factor the
// modulus. The limits are OpenSSL's.
size_t SafePrimeCount(size_t bits);

}  // namespace bireme
