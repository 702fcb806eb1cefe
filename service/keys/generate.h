// New keys, from libcrypto's prime search.
#pragma once

#include "kernels/core/secret.h"
#include "kernels/core/status.h"
#include "service/keys/strength.h"

namespace bireme {

// Whether GenerateKeyPem makes such keys.
Status CheckNewKey(size_t bits, size_t primes, Weak weak);

// Returns an unencrypted PKCS #8 PEM key of exactly `bits` bits, with e = 65537.
Result<SecretBytes> GenerateKeyPem(size_t bits, size_t primes, Weak weak);

}  // namespace bireme
