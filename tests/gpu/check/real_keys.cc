#include "tests/gpu/check/real_keys.h"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <utility>

#include "kernels/rns/parameters.h"

namespace bireme::check {
namespace {

constexpr Word kE = 65537;

Word Remainder(const Nat& x, Word m) {
  DoubleWord rest = 0;
  for (size_t i = x.words().size(); i-- > 0;) rest = (rest << kWordBits | x.words()[i]) % m;
  return static_cast<Word>(rest);
}

bool PassesSieve(const Nat& x) {
  for (Word m = 3; m < 2000; m += 2) {
    if (Remainder(x, m) == 0) return false;
  }
  return Remainder(x, kE) != 1;
}

Result<Nat> NextPrime(size_t bits, const Engine& host, std::mt19937_64& generator) {
  Batch two(1, 1);
  two.row(0)[0] = 2;
  while (true) {
    Nat x = Nat::Zero(bits);
    std::ranges::generate(x.words(), std::ref(generator));
    x.words().back() = (x.words().back() | Word{7} << 61) >> (0 - bits) % kWordBits;
    x.words().front() |= 1;
    if (!PassesSieve(x)) continue;
    BIREME_ASSIGN_OR_RETURN(const auto fermat, host.PreparePower(x, x, Exponent::kSecret));
    BIREME_ASSIGN_OR_RETURN(const Batch power, fermat->Run(two));
    if (Declassify(Equal(power.row(0), two.row(0)))) return x;
  }
}

}  // namespace

Status Random(std::span<std::byte> out) {
  thread_local std::mt19937 generator(std::random_device{}());
  for (std::byte& byte : out) byte = static_cast<std::byte>(generator());
  return {};
}

Result<std::vector<RealKey>> MakeKeys(const Engine& host, bool short_primes,
                                      const std::function<bool(int set)>& wanted) {
  const char* const variable = std::getenv("GPU_CHECK_SEED");
  const size_t seed = variable != nullptr ? std::strtoul(variable, nullptr, 10) : 0;
  std::vector<RealKey> keys;
  for (const auto& [bits, primes] : std::vector<std::pair<size_t, size_t>>{
           {2048, 2}, {2048, 3}, {3072, 2}, {3072, 3}, {4096, 2}, {4096, 3}, {4096, 4}}) {
    RealKey key{.name = Concat(bits, "/", primes),
                .set = 0,
                .factors = {.n = Nat::FromWordVarTime(1), .e = Nat::FromWordVarTime(kE)}};
    while (std::cmp_less(rns::kSets[key.set].prime_bits * primes, bits)) ++key.set;
    if (!wanted(key.set)) continue;
    std::mt19937_64 generator(seed + bits + primes);
    for (size_t i = 0; i < primes; ++i) {
      BIREME_ASSIGN_OR_RETURN(const Nat prime,
                              NextPrime(short_primes ? 64 : (bits + i) / primes, host, generator));
      key.factors.list.push_back(FactorVarTime(prime, kE));
      key.factors.n =
          Nat::FromWords(key.factors.n * prime, prime.bits() + (i == 0 ? 0 : key.factors.n.bits()));
    }
    keys.push_back(std::move(key));
  }
  return keys;
}

}  // namespace bireme::check
