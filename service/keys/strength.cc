#include "service/keys/strength.h"

#include <vector>

#include "kernels/core/power.h"
#include "service/base/libcrypto.h"

namespace bireme {
namespace {

constexpr size_t kMinKeyBits = 2048;
constexpr size_t kMinWeakKeyBits = 512;

std::optional<uint64_t> SmallFactorOf(const BIGNUM& odd) {
  constexpr uint64_t kBound = 1 << 20;
  std::vector<bool> composite(kBound);
  std::vector<uint64_t> primes;
  for (uint64_t p = 3; p < kBound; p += 2) {
    if (composite[p]) continue;
    primes.push_back(p);
    for (uint64_t multiple = p * p; multiple < kBound; multiple += 2 * p)
      composite[multiple] = true;
  }
  // Three primes share a word, and so a division.
  primes.resize(primes.size() + 2, primes.back());
  for (size_t i = 0; i + 3 <= primes.size(); i += 3) {
    const uint64_t rest = BN_mod_word(&odd, primes[i] * primes[i + 1] * primes[i + 2]);
    for (const uint64_t p : std::span(primes).subspan(i, 3)) {
      if (rest % p == 0) return p;
    }
  }
  return std::nullopt;
}

}  // namespace

Status CheckKeyBits(size_t bits, Weak weak) {
  if (bits < kMinWeakKeyBits || bits > kMaxModulusBits) {
    return InvalidArgumentError("the key is ", bits, " bits; use ", kMinKeyBits, " to ",
                                kMaxModulusBits, " bits, or from ", kMinWeakKeyBits,
                                " with --allow-weak");
  }
  if (bits < kMinKeyBits && weak == Weak::kRefuse) {
    return InvalidArgumentError("the key is ", bits, " bits but at least ", kMinKeyBits,
                                " are needed to be safe; make a longer one with `bireme keygen`, "
                                "or pass --allow-weak");
  }
  return {};
}

Status CheckModulusVarTime(ByteView modulus) {
  const OwnedBignum n(BN_bin2bn(modulus.data(), static_cast<int>(modulus.size()), nullptr));
  const OwnedBignum x(BN_new());
  const Owned<BN_CTX, BN_CTX_free> context(BN_CTX_new());
  // If n is a power of the prime p, then p - 1 divides n - 1, and so p divides 2^n - 2.
  if (!n || !x || !context ||
      BN_mod_exp_mont_word(x.get(), 2, n.get(), n.get(), context.get(), nullptr) != 1 ||
      BN_sub_word(x.get(), 2) != 1 || BN_gcd(x.get(), x.get(), n.get(), context.get()) != 1) {
    return LibcryptoError("check a modulus");
  }
  if (const std::optional<uint64_t> factor = SmallFactorOf(*n)) {
    return InvalidArgumentError("the key's modulus has the small factor ", *factor, ", so the key ",
                                "is damaged or unsafe; export it again from its private key");
  }
  if (BN_is_one(x.get()) == 1) return {};
  return InvalidArgumentError("the key's modulus is a prime, or gives its primes away, so anyone ",
                              "could decrypt; make a new key with `bireme keygen`");
}

size_t SafePrimeCount(size_t bits) {
  if (bits < 1024) return 2;
  if (bits < 4096) return 3;
  return bits < 8192 ? 4 : 5;
}

}  // namespace bireme
