#include "service/keys/generate.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <utility>

#include "service/base/libcrypto.h"

namespace bireme {

Status CheckNewKey(size_t bits, size_t primes, Weak weak) {
  BIREME_RETURN_IF_ERROR(CheckKeyBits(bits, weak));
  if (primes < 2 || primes > SafePrimeCount(bits)) {
    return InvalidArgumentError("a key of ", bits, " bits is safe with at least 2 and at most ",
                                SafePrimeCount(bits), " primes, not ", primes,
                                "; change --primes or --bits");
  }
  return {};
}

Result<SecretBytes> GenerateKeyPem(size_t bits, size_t primes, Weak weak) {
  BIREME_RETURN_IF_ERROR(CheckNewKey(bits, primes, weak));
  const OwnedKeyContext context(EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr));
  EVP_PKEY* made = nullptr;
  if (!context || EVP_PKEY_keygen_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_keygen_bits(context.get(), static_cast<int>(bits)) != 1 ||
      EVP_PKEY_CTX_set_rsa_keygen_primes(context.get(), static_cast<int>(primes)) != 1 ||
      EVP_PKEY_keygen(context.get(), &made) != 1) {
    return LibcryptoError("generate a key");
  }
  const OwnedKey key(made);
  if (std::cmp_not_equal(EVP_PKEY_get_bits(made), bits)) {
    return InvalidArgumentError("libcrypto cannot make a key of exactly ", bits,
                                " bits; choose an even size");
  }

  const OwnedBio out(BIO_new(BIO_s_secmem()));
  if (PEM_write_bio_PKCS8PrivateKey(out.get(), made, nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return LibcryptoError("encode a key");
  }
  const ByteView pem = ContentsOf(out.get());
  return SecretBytes(pem.begin(), pem.end());
}

}  // namespace bireme
