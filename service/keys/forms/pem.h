// PEM files (RFC 7468), whatever has become of their line breaks.
#pragma once

#include "service/keys/forms/contents.h"

namespace bireme {

bool IsPem(ByteView file);

// Reads the first private key, and all certificates.
Result<KeyContents> ReadPem(ByteView file, const AskPassphrase& ask);

// The DER of each public key and certificate. That of a damaged one is empty.
std::vector<SecretBytes> PublicBlocksOf(ByteView file);

// For libcrypto's PEM functions, which would otherwise ask on the terminal. `passphrase` points to
// SecretBytes.
int SupplyPassphrase(char* out, int room, int encrypting, void* passphrase);

}  // namespace bireme
