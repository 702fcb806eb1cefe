// Test keys as files, as bireme's keys, and in libcrypto's hands as the oracle.
#pragma once

#include <string>
#include <vector>

#include "service/rsa/operation.h"
#include "tests/support/gmp.h"

namespace bireme::test {

Bytes ToBytes(const Z& x, size_t size);
Bytes RandomBytes(size_t size);
inline Bytes Copy(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

// The numbers of an RSAPrivateKey, for a test to tamper with.
struct KeyFile {
  explicit KeyFile(const TestKey& key);
  // PKCS #1.
  Bytes Der() const;
  Result<PrivateKey> Load(Weak weak = Weak::kAllow) const;

  Z n, e, d;
  std::vector<Z> primes, exponents, coefficients;
};

PreparedKey Prepare(const TestKey& key, const Engine& engine);

class OpenSsl {
 public:
  explicit OpenSsl(const TestKey& key);

  Bytes Sign(const Scheme& scheme, ByteView digest) const;
  // Insists on the scheme's very salt length.
  bool Verifies(const Scheme& scheme, ByteView digest, ByteView signature) const;
  Bytes Encrypt(const Scheme& scheme, ByteView label, ByteView message) const;

 private:
  OwnedKeyContext Start(int (*initialise)(EVP_PKEY_CTX*), const Scheme& scheme) const;
  OwnedKey key_;
};

}  // namespace bireme::test
