#include "kernels/core/factors.h"

#include "kernels/core/inverse.h"

namespace bireme {

Result<std::vector<Nat>> CrtBasis(const Factors& factors) {
  const std::vector<Factor>& list = factors.list;
  if (list.size() < 2 || list.size() > kMaxPrimes) {
    return InvalidArgumentError("it has ", list.size(), " primes, not 2 to ", kMaxPrimes);
  }
  const Nat one = Nat::FromWordVarTime(1);
  Nat product = one;
  Choice sound = Choice::True();
  for (const Factor& factor : list) {
    product = product * factor.prime;
    sound &= Choice::FromBit(factor.prime.bit(0)) & LessThan(one, factor.prime);
  }
  // Public: true of every usable key.
  if (!Declassify(sound & Equal(product, factors.n))) {
    return InvalidArgumentError("its modulus is not the product of its primes");
  }

  std::vector<Nat> basis;
  for (const Factor& factor : list) {
    Nat others = one;
    for (const Factor& other : list) {
      if (&other != &factor) others = others * other.prime;
    }
    const Inverse inverse = Invert(others % factor.prime, factor.prime);
    // Public: true of every usable key.
    if (!Declassify(inverse.exists)) return InvalidArgumentError("its primes are not distinct");
    basis.push_back(Nat::FromWords(others * inverse.value, factors.n.bits()));
  }
  return basis;
}

}  // namespace bireme
