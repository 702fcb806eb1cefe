// The one public key that a file's keys and certificates stand for.
#pragma once

#include <span>

#include "service/keys/public_key.h"

namespace bireme {

struct CertifiedKey {
  PublicKey key;
  Bytes certificate;  // DER. Empty, if the key came without one.
};

// Each block is the DER of a public key or of a certificate. A certificate that issued another is
// passed over, so a chain in any order gives its leaf. Fails if more than one key remains.
Result<CertifiedKey> ReadPublicBlocks(std::span<const SecretBytes> blocks);

}  // namespace bireme
