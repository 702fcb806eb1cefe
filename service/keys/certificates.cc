#include "service/keys/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <utility>

#include "service/base/file.h"
#include "service/keys/forms/contents.h"

namespace bireme {
namespace {

constexpr size_t kMaxChainLength = 16;
constexpr size_t kMaxFileBytes = size_t{4} << 20;

// By the numbers alone: an RSA key may well be certified as an RSA-PSS key.
bool IsFor(const PublicKey& key, const X509& certificate) {
  const EVP_PKEY* const subject = X509_get0_pubkey(&certificate);
  if (subject == nullptr) return false;
  const Result<PublicKey> certified = RsaPublicKeyOf(*subject);
  return certified.ok() && certified->n == key.n && certified->e == key.e;
}

}  // namespace

bool Issued(X509& issuer, X509& subject) {
  return X509_check_issued(&issuer, &subject) == X509_V_OK;
}

Status CheckMayEncrypt(ByteView certificate) {
  const auto decoded = FromDer<X509_free>(d2i_X509, certificate);
  const std::string name = "the certificate " + SubjectOf(certificate);
  // Without the extension, every usage is allowed (RFC 5280, section 4.2.1.3).
  if ((X509_get_key_usage(decoded.get()) & (KU_KEY_ENCIPHERMENT | KU_DATA_ENCIPHERMENT)) == 0) {
    return InvalidArgumentError(name, " has a key usage that forbids encryption; give one that ",
                                "allows keyEncipherment");
  }
  // `openssl req -x509` marks all that it makes as an authority's, so that alone tells nothing.
  const uint32_t flags = X509_get_extension_flags(decoded.get());
  if ((flags & EXFLAG_CA) != 0 && (flags & EXFLAG_SI) == 0) {
    return InvalidArgumentError(name, " is an intermediate authority's; give the certificate of ",
                                "the key that is to decrypt");
  }
  return {};
}

Bytes DerOf(const X509& certificate) {
  const OwnedBio out(BIO_new(BIO_s_mem()));
  i2d_X509_bio(out.get(), &certificate);
  const ByteView der = ContentsOf(out.get());
  return {der.begin(), der.end()};
}

Result<std::vector<OwnedCertificate>> ParseCertificates(ByteView file) {
  std::vector<OwnedCertificate> certificates;
  if (auto only = FromDer<X509_free>(d2i_X509, file)) {
    certificates.push_back(std::move(only));
    return certificates;
  }
  ERR_clear_error();
  const OwnedBio in = ReaderOf(file);
  pem_password_cb* const never_ask = [](char*, int, int, void*) { return -1; };
  while (X509* const next = PEM_read_bio_X509(in.get(), nullptr, never_ask, nullptr)) {
    certificates.emplace_back(next);
  }
  const bool read_all = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (certificates.empty() || !read_all) {
    return InvalidArgumentError(
        "the file holds no certificate, or a damaged one; give whole X.509 certificates as PEM");
  }
  return certificates;
}

Result<std::vector<OwnedCertificate>> ReadCertificates(const std::string& path) {
  BIREME_ASSIGN_OR_RETURN(const SecretBytes file, ReadStart(path, kMaxFileBytes + 1));
  if (file.size() > kMaxFileBytes) {
    return InvalidArgumentError(path, ": the file is over 4 MiB; keep only the certificates that ",
                                "are needed");
  }
  Result<std::vector<OwnedCertificate>> certificates = ParseCertificates(file);
  if (!certificates.ok()) return About(path, certificates.status());
  return certificates;
}

std::vector<Bytes> ChainFor(const PublicKey& key, std::span<const Bytes> certificates) {
  std::vector<OwnedCertificate> unused;
  for (const Bytes& der : certificates) {
    if (auto certificate = FromDer<X509_free>(d2i_X509, der)) {
      unused.push_back(std::move(certificate));
    }
  }
  std::vector<Bytes> chain;
  auto next = std::ranges::find_if(unused, [&key](auto& one) { return IsFor(key, *one); });
  while (next != unused.end() && chain.size() < kMaxChainLength) {
    const OwnedCertificate last = std::move(*next);
    unused.erase(next);
    chain.push_back(DerOf(*last));
    if (Issued(*last, *last)) break;
    next = std::ranges::find_if(unused, [&](auto& one) { return Issued(*one, *last); });
  }
  return chain;
}

std::string SubjectOf(ByteView certificate) {
  const auto decoded = FromDer<X509_free>(d2i_X509, certificate);
  const OwnedBio out(BIO_new(BIO_s_mem()));
  if (decoded) {
    const X509_NAME* const name = X509_get_subject_name(decoded.get());
    if (const int common = X509_NAME_get_index_by_NID(name, NID_commonName, -1); common >= 0) {
      BIO_puts(out.get(), "CN=");
      ASN1_STRING_print_ex(out.get(), X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, common)),
                           ASN1_STRFLGS_RFC2253);
    } else {
      X509_NAME_print_ex(out.get(), name, 0, XN_FLAG_RFC2253);
    }
  }
  ERR_clear_error();
  const std::string_view subject = AsText(ContentsOf(out.get()));
  return std::string(subject.empty() ? "without a subject" : subject);
}

}  // namespace bireme
