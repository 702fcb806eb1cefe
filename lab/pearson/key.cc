#include "lab/pearson/key.h"

#include <algorithm>

#include "lab/common/nat.h"

namespace bireme::lab::pearson {

Lengths LengthsOf(std::span<const PowerOf> powers) {
  Lengths lengths{.modulus_bits = 0, .steps = 2};
  for (const auto& [modulus, exponent] : powers) {
    lengths.modulus_bits = std::max(lengths.modulus_bits, BitLength(modulus));
    lengths.steps = std::max(lengths.steps, 2 * CeilDivide(BitLength(exponent), 2));
  }
  return lengths;
}

Key Key::Generate(size_t bits, Random& random) {
  Key key{.n = 1, .e = 65537};
  while (key.halves.size() < 2) {
    const Integer prime = random.Prime(bits / 2);
    const std::optional<Integer> exponent = InverseMod(key.e, prime - 1);
    // With its top two bits set, n has its full length.
    if (!exponent || !Bit(prime, bits / 2 - 2) || prime == key.n) continue;
    key.n *= prime;
    key.halves.push_back({.modulus = prime, .exponent = *exponent});
  }
  return key;
}

Result<Key> Key::From(const Factors& factors) {
  Key key{.n = 1, .e = ToInteger(factors.e)};
  for (const auto& [prime, exponent] : factors.list) {
    key.halves.push_back({.modulus = ToInteger(prime), .exponent = ToInteger(exponent)});
    key.n *= key.halves.back().modulus;
  }
  if (key.n == ToInteger(factors.n)) return key;
  return InvalidArgumentError("the key repeats a prime, but the paper needs distinct ones");
}

Integer Key::Recombine(std::span<const Integer> residues) const {
  Integer sum = 0;
  for (size_t i = 0; i < halves.size(); ++i) {
    const Integer others = n / halves[i].modulus;
    sum += residues[i] * others * InverseOfUnit(others, halves[i].modulus);
  }
  return Mod(sum, n);
}

}  // namespace bireme::lab::pearson
