#include "tests/support/gmp.h"

#include <algorithm>

namespace bireme::test {
namespace {

gmp_randclass& Generator() {
  static gmp_randclass generator(gmp_randinit_default);
  return generator;
}

// Its top four bits are set, so that a product of five is as long as it can be.
Z RandomPrime(size_t bits, const Z& e) {
  Z prime = 15 * TwoTo(bits - 4) + RandomBelow(TwoTo(bits - 5));
  do {
    mpz_nextprime(prime.get_mpz_t(), prime.get_mpz_t());
  } while (gcd(prime - 1, e) != 1);
  return prime;
}

}  // namespace

size_t BitsOf(const Z& x) { return x == 0 ? 0 : mpz_sizeinbase(x.get_mpz_t(), 2); }

Z ToZ(ConstWords x) {
  Z z;
  mpz_import(z.get_mpz_t(), x.size(), -1, sizeof(Word), 0, 0, x.data());
  return z;
}

Nat ToNat(const Z& x) { return ToNat(x, BitsOf(x)); }

Nat ToNat(const Z& x, size_t bits) {
  return Nat::FromWords({mpz_limbs_read(x.get_mpz_t()), mpz_size(x.get_mpz_t())}, bits);
}

Batch ToBatch(const std::vector<Z>& rows, size_t bits) {
  Batch batch(rows.size(), WordsFor(bits));
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(ToNat(rows[i], bits).words(), batch.row(i).begin());
  }
  return batch;
}

std::vector<Z> ToZs(const Batch& rows) {
  std::vector<Z> all(rows.rows());
  for (size_t i = 0; i < all.size(); ++i) all[i] = ToZ(rows.row(i));
  return all;
}

Z TwoTo(size_t exponent) { return Z(1) << exponent; }

Z Mod(const Z& x, const Z& m) {
  Z result;
  mpz_mod(result.get_mpz_t(), x.get_mpz_t(), m.get_mpz_t());
  return result;
}

Z InverseOf(const Z& x, const Z& m) {
  Z result;
  if (mpz_invert(result.get_mpz_t(), x.get_mpz_t(), m.get_mpz_t()) == 0) {
    throw std::invalid_argument("no inverse");
  }
  return result;
}

Z PowerOf(const Z& x, const Z& exponent, const Z& m) {
  Z result;
  mpz_powm(result.get_mpz_t(), x.get_mpz_t(), exponent.get_mpz_t(), m.get_mpz_t());
  return result;
}

Z RandomBelow(const Z& limit) { return Generator().get_z_range(limit); }

size_t RandomBetween(size_t low, size_t high) { return low + RandomBelow(high - low + 1).get_ui(); }

Z RandomOdd(size_t bits) { return RandomBelow(TwoTo(bits)) | TwoTo(bits - 1) | 1; }

Status SeededRandom(std::span<std::byte> out) {
  for (std::byte& byte : out) byte = static_cast<std::byte>(RandomBetween(0, 255));
  return {};
}

std::vector<Z> EdgesThenRandom(const Z& m, size_t count) {
  std::vector<Z> values = {m - 1, 0, 1};
  while (values.size() < count) values.push_back(RandomBelow(m));
  values.resize(count);
  return values;
}

TestKey TestKey::FromPrimes(std::vector<Z> primes, const Z& e) {
  Z n = 1;
  Z order = 1;
  for (const Z& prime : primes) {
    n *= prime;
    order = lcm(order, prime - 1);
  }
  return {.n = n, .e = e, .d = InverseOf(e, order), .primes = std::move(primes)};
}

TestKey TestKey::Random(const std::vector<size_t>& prime_bits, const Z& e) {
  std::vector<Z> primes;
  primes.reserve(prime_bits.size());
  for (const size_t bits : prime_bits) primes.push_back(RandomPrime(bits, e));
  return FromPrimes(primes, e);
}

TestKey TestKey::Longest() { return FromPrimes({TwoTo(4096) - 2549, TwoTo(4096) - 8067}); }

Factors TestKey::factors() const {
  Factors result{.n = ToNat(n), .e = ToNat(e)};
  for (const Z& prime : primes) {
    result.list.push_back(
        {.prime = ToNat(prime), .exponent = ToNat(d % (prime - 1), BitsOf(prime))});
  }
  return result;
}

}  // namespace bireme::test
