// Ownership of libcrypto's objects, its errors, and its random generator.
#pragma once

#include <openssl/bio.h>
#include <openssl/bn.h>
#include <openssl/evp.h>

#include <memory>
#include <span>
#include <string_view>

#include "kernels/core/status.h"
#include "service/base/bytes.h"

namespace bireme {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, FreeWith<Free>>;

using OwnedBio = Owned<BIO, BIO_free>;
using OwnedBignum = Owned<BIGNUM, BN_clear_free>;
using OwnedKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using OwnedKeyContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;

// Reads `bytes`, which must outlive it.
OwnedBio ReaderOf(ByteView bytes);
// What has been written to a memory BIO.
ByteView ContentsOf(BIO* memory);

// Returns "libcrypto could not <action>" with its reason, and empties this thread's error queue.
Status LibcryptoError(std::string_view action);

// A RandomSource.
Status SystemRandom(std::span<std::byte> out);

}  // namespace bireme
