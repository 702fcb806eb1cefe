// Reads private keys: PKCS #1 or PKCS #8, PEM or DER, encrypted or not. The content decides the
// form, never the file's name.
#pragma once

#include <string>

#include "service/keys/passphrase.h"
#include "service/keys/private_key.h"

namespace bireme {

// A failure's message starts with `name`.
Result<PrivateKey> ParsePrivateKey(ByteView file, const std::string& name,
                                   const PassphraseSource& passphrase, Weak weak);

Result<PrivateKey> ReadPrivateKey(const std::string& path, const PassphraseSource& passphrase,
                                  Weak weak);

}  // namespace bireme
