#include "service/keys/strength.h"

#include "kernels/core/power.h"

namespace bireme {
namespace {

constexpr size_t kMinKeyBits = 2048;
constexpr size_t kMinWeakKeyBits = 512;
constexpr size_t kMinPrimeBits = 256;  // The elliptic-curve method has found longer ones.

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

Status CheckShortestPrime(size_t prime_bits, Weak weak) {
  if (prime_bits >= kMinPrimeBits || weak == Weak::kAllow) return {};
  return InvalidArgumentError("the key has a prime of only ", prime_bits,
                              " bits, which anyone can find; make a new key with `bireme keygen`, "
                              "or pass --allow-weak");
}

size_t SafePrimeCount(size_t bits) {
  if (bits < 1024) return 2;
  if (bits < 4096) return 3;
  return bits < 8192 ? 4 : 5;
}

}  // namespace bireme
