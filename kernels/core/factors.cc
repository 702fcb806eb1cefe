#include "kernels/core/factors.h"

#include <utility>

#include "kernels/core/inverse.h"

namespace bireme {

Factor FactorVarTime(Nat prime, Word e) {
  // The exponent is (1 + k (prime - 1)) / e, for the k that makes it whole.
  const Nat order = prime - 1;
  const Word rest = (order % Nat::FromWordVarTime(e)).words()[0];
  Word k = 1;
  while (k < e && (1 + k * rest) % e != 0) ++k;
  Nat exponent = DivideVarTime(order * Nat::FromWordVarTime(k), e);
  AddIf(Choice::True(), exponent.words(), Nat::FromWordVarTime(1));
  const size_t bits = prime.bits();
  return {.prime = std::move(prime), .exponent = Nat::FromWords(exponent, bits)};
}

Nat ProductOfOthers(std::span<const Factor> list, size_t left_out) {
  Nat product = Nat::FromWordVarTime(1);
  for (size_t i = 0; i < list.size(); ++i) {
    if (i != left_out) product = product * list[i].prime;
  }
  return product;
}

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
  for (size_t i = 0; i < list.size(); ++i) {
    const Nat others = ProductOfOthers(list, i);
    const Inverse inverse = Invert(others % list[i].prime, list[i].prime);
    // Public: true of every usable key.
    if (!Declassify(inverse.exists)) return InvalidArgumentError("its primes are not distinct");
    basis.push_back(Nat::FromWords(others * inverse.value, factors.n.bits()));
  }
  return basis;
}

}  // namespace bireme
