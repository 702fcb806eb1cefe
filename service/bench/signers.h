// Signers to measure. Each makes RSASSA-PSS signatures with SHA-256, all-in: padded, blinded and
// checked.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "service/rsa/prepared_key.h"

namespace bireme {

using Sha256Digest = std::array<uint8_t, 32>;

// As long as the digest, but shorter for the keys of under 522 bits, which have no room for that.
size_t BenchmarkSaltBytes(size_t key_bits);

// Signs the digests in one call, and returns the first one's signature. Fails if any fails its
// check. For one thread at a time. Requires: there is a digest.
using Signer = std::function<Result<Bytes>(std::span<const Sha256Digest>)>;

// The members of a batch key take turns.
Result<Signer> EngineSigner(std::shared_ptr<const std::vector<PreparedKey>> members);

// The system's libcrypto, through EVP_PKEY_sign with a key and a context of its own.
Result<Signer> OpenSslSigner(ByteView key_pem);

// Whether libcrypto takes the key's public exponent, which it limits for long keys.
bool OpenSslCanVerify(const PublicKey& key);
Status VerifyWithOpenSsl(const PublicKey& key, const Sha256Digest& digest, ByteView signature);

// Reads a key that was made for a benchmark, however weak it is.
Result<PrivateKey> ParseBenchmarkKey(ByteView key_pem);

}  // namespace bireme
