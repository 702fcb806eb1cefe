#include "service/keys/forms/public_blocks.h"

#include <optional>

#include "service/keys/certificates.h"
#include "service/keys/forms/der.h"

namespace bireme {

Result<CertifiedKey> ReadPublicBlocks(std::span<const SecretBytes> blocks) {
  constexpr size_t kMaxBlocks = 64;
  if (blocks.size() > kMaxBlocks) {
    return InvalidArgumentError("the file holds over ", kMaxBlocks, " keys and certificates; ",
                                "keep only the one that is meant");
  }
  std::vector<OwnedKey> keys;
  std::vector<OwnedCertificate> certificates;  // Null for a bare key.
  for (const SecretBytes& block : blocks) {
    if (!keys.emplace_back(DecodePublicKey(block))) return NoPublicKeyError();
    certificates.push_back(FromDer<X509_free>(d2i_X509, block));
  }
  const auto same_key = [&](size_t a, size_t b) {
    return EVP_PKEY_eq(keys[a].get(), keys[b].get()) == 1;
  };
  const auto is_issuer = [&](size_t i) {
    for (size_t j = 0; certificates[i] && j < blocks.size(); ++j) {
      if (certificates[j] && !same_key(i, j) && Issued(*certificates[i], *certificates[j])) {
        return true;
      }
    }
    return false;
  };
  std::optional<size_t> leaf;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (is_issuer(i)) continue;
    if (leaf && !same_key(*leaf, i)) {
      return InvalidArgumentError("the file holds several unrelated keys, so it is ambiguous; ",
                                  "keep only the key or certificate that is meant");
    }
    if (!leaf || !certificates[*leaf]) leaf = i;
  }
  if (!leaf) return NoPublicKeyError();
  BIREME_ASSIGN_OR_RETURN(PublicKey key, RsaPublicKeyOf(*keys[*leaf]));
  return CertifiedKey{.key = std::move(key),
                      .certificate = certificates[*leaf] ? DerOf(*certificates[*leaf]) : Bytes()};
}

}  // namespace bireme
