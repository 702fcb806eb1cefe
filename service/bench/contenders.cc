#include "service/bench/contenders.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <array>
#include <memory>

#include "service/base/process.h"
#include "service/keys/key_file.h"
#include "service/rsa/operation.h"

namespace bireme {
namespace {

constexpr std::array<uint8_t, 32> kDigest = {1, 2, 3};

// OpenSSL renews its blinding every 32 signatures, so each step holds one renewal.
constexpr size_t kOpenSslStep = 32;

Result<PrivateKey> Parse(ByteView key_pem) {
  return ParsePrivateKey(key_pem, "the benchmark's key", PassphraseFrom({}), Weak::kAllow);
}

Contender WithoutSteps(std::string_view engine, const PrivateKey& key, size_t batch,
                       size_t threads) {
  return {.setting = {.engine = std::string(engine),
                      .bits = key.public_key().bits,
                      .primes = key.factors().list.size(),
                      .batch = batch,
                      .threads = threads},
          .cpu_seconds = ProcessCpuSeconds};
}

Result<size_t> SignBatch(const PreparedKey& key, const Scheme& scheme, size_t batch,
                         Blinder& blinder) {
  std::vector<Operation> operations(batch, {.key = &key, .scheme = &scheme, .input = kDigest});
  std::vector<Operation*> slice;
  slice.reserve(batch);
  for (Operation& operation : operations) slice.push_back(&operation);
  Perform(slice, blinder);
  for (const Operation& operation : operations) BIREME_RETURN_IF_ERROR(operation.status);
  return batch;
}

Result<Contender::Step> OpenSslStep(ByteView key_pem) {
  const OwnedKey key(PEM_read_bio_PrivateKey(ReaderOf(key_pem).get(), nullptr, nullptr, nullptr));
  const std::shared_ptr context =
      OwnedKeyContext(key ? EVP_PKEY_CTX_new(key.get(), nullptr) : nullptr);
  if (!context || EVP_PKEY_sign_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_PSS_PADDING) != 1 ||
      EVP_PKEY_CTX_set_signature_md(context.get(), EVP_sha256()) != 1 ||
      EVP_PKEY_CTX_set_rsa_pss_saltlen(context.get(), RSA_PSS_SALTLEN_DIGEST) != 1) {
    return LibcryptoError("prepare to sign");
  }
  return [context, signature = Bytes(EVP_PKEY_get_size(key.get()))]() mutable -> Result<size_t> {
    for (size_t i = 0; i < kOpenSslStep; ++i) {
      size_t size = signature.size();
      if (EVP_PKEY_sign(context.get(), signature.data(), &size, kDigest.data(), kDigest.size()) !=
          1) {
        return LibcryptoError("sign");
      }
    }
    return kOpenSslStep;
  };
}

}  // namespace

std::string OpenSslVersion() { return OpenSSL_version(OPENSSL_VERSION); }

Result<Contender> EngineContender(const Engine& engine, ByteView key_pem, size_t batch,
                                  size_t threads) {
  BIREME_ASSIGN_OR_RETURN(const PrivateKey key, Parse(key_pem));
  BIREME_ASSIGN_OR_RETURN(PreparedKey prepared, PreparedKey::Prepare(key, engine));
  BIREME_ASSIGN_OR_RETURN(const Scheme scheme, Scheme::From({.method = Method::kSignPss}));
  BIREME_RETURN_IF_ERROR(scheme.CheckFor(key.public_key(), Weak::kRefuse));
  if (batch == 0) batch = prepared.full_rows();

  Contender contender = WithoutSteps(engine.name(), key, batch, threads);
  const auto shared = std::make_shared<const PreparedKey>(std::move(prepared));
  for (size_t i = 0; i < threads; ++i) {
    contender.steps.emplace_back([=, blinder = std::make_shared<Blinder>(SystemRandom)] {
      return SignBatch(*shared, scheme, batch, *blinder);
    });
  }
  return contender;
}

Result<Contender> OpenSslContender(ByteView key_pem, size_t threads) {
  BIREME_ASSIGN_OR_RETURN(const PrivateKey key, Parse(key_pem));
  Contender contender = WithoutSteps(kOpenSslName, key, 1, threads);
  for (size_t i = 0; i < threads; ++i) {
    BIREME_ASSIGN_OR_RETURN(contender.steps.emplace_back(), OpenSslStep(key_pem));
  }
  return contender;
}

}  // namespace bireme
