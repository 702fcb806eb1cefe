// The X.509 certificates that come with a key. They are put in order, but never verified.
#pragma once

#include <openssl/x509.h>

#include <span>
#include <string>
#include <vector>

#include "service/keys/public_key.h"

namespace bireme {

using OwnedCertificate = Owned<X509, X509_free>;

Bytes DerOf(const X509& certificate);

// By their names and key identifiers. No signature is checked.
bool Issued(X509& issuer, X509& subject);

// Fails if the certificate says that its key is not to be encrypted to. Requires: it is DER.
Status CheckMayEncrypt(ByteView certificate);

// Reads the certificates in PEM text, or one in DER. Fails if there is none, or one is damaged.
Result<std::vector<OwnedCertificate>> ParseCertificates(ByteView file);
Result<std::vector<OwnedCertificate>> ReadCertificates(const std::string& path);

// Returns the first certificate for the key, then its issuer, and so on as far as they are there.
// Empty if none is for the key. All are DER.
std::vector<Bytes> ChainFor(const PublicKey& key, std::span<const Bytes> certificates);

// "CN=example.com", or the whole subject if it has no common name. All but printable ASCII is
// escaped, as in RFC 2253.
std::string SubjectOf(ByteView certificate);

}  // namespace bireme
