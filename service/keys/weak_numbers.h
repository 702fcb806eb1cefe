// Keys whose length is sound, but whose numbers let anyone factor the modulus.
#pragma once

#include "kernels/core/factors.h"
#include "service/keys/strength.h"

namespace bireme {

// Whether a chip with the flaw CVE-2017-15361 made it.
bool IsRocaModulusVarTime(ConstWords n);

// A key with random primes of equal length fails with a probability below 2^-80.
// Requires: n is a product of the primes, which are odd and above 1.
Status CheckForWeakNumbers(const Factors& factors, Weak weak);

}  // namespace bireme
