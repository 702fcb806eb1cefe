// GMP as the oracle, and seeded test data.
#pragma once

#include <gmpxx.h>

#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels/core/batch.h"
#include "kernels/core/factors.h"

namespace bireme::test {

using Z = mpz_class;

// Throws the failure, which fails the test.
template <class T>
T Must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

size_t BitsOf(const Z& x);
Z ToZ(ConstWords x);
Nat ToNat(const Z& x);
Nat ToNat(const Z& x, size_t bits);
Batch ToBatch(const std::vector<Z>& rows, size_t bits);
std::vector<Z> ToZs(const Batch& rows);

Z TwoTo(size_t exponent);
Z Mod(const Z& x, const Z& m);
Z InverseOf(const Z& x, const Z& m);
Z PowerOf(const Z& x, const Z& exponent, const Z& m);

// All draw on one generator with a fixed seed.
Z RandomBelow(const Z& limit);
size_t RandomBetween(size_t low, size_t high);
Z RandomOdd(size_t bits);
Status SeededRandom(std::span<std::byte> out);
// m - 1, 0, 1, and then random numbers below m.
std::vector<Z> EdgesThenRandom(const Z& m, size_t count);

struct TestKey {
  static TestKey FromPrimes(std::vector<Z> primes, const Z& e = 65537);
  // The modulus has exactly the sum of the lengths.
  static TestKey Random(const std::vector<size_t>& prime_bits, const Z& e = 65537);
  // 8192 bits, without the wait.
  static TestKey Longest();

  size_t bits() const { return BitsOf(n); }
  Factors factors() const;
  Z RootOf(const Z& x) const { return PowerOf(x, d, n); }

  Z n, e, d;
  std::vector<Z> primes;
};

}  // namespace bireme::test
