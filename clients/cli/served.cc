#include "clients/cli/served.h"

#include <algorithm>
#include <array>

#include "clients/cpp/client.h"

namespace bireme::cli {
namespace {

client::Hash ToClient(Hash hash) {
  using enum client::Hash;
  return std::array{kSha1, kSha224, kSha256, kSha384, kSha512}[static_cast<size_t>(hash)];
}

template <class ClientScheme>
ClientScheme WithHashes(ClientScheme scheme, const SchemeOptions& options) {
  scheme.hash = ToClient(options.hash);
  if (options.mgf1_hash) scheme.mgf1_hash = ToClient(*options.mgf1_hash);
  return scheme;
}

class ServedKey final : public KeyHolder {
 public:
  ServedKey(const std::string& server, std::string name)
      : client_(server), name_(std::move(name)) {}

  Result<PublicKey> GetPublicKey() const override {
    BIREME_ASSIGN_OR_RETURN(const client::PublicKey key, FromClient(client_.GetPublicKey(name_)));
    return PublicKey::FromSpki(AsBytes(key.der));
  }

  Result<SecretBytes> Perform(const SchemeOptions& options, ByteView input) const override {
    BIREME_ASSIGN_OR_RETURN(const std::string output, FromClient(Call(options, AsText(input))));
    return SecretBytes(output.begin(), output.end());
  }

 private:
  client::Result<std::string> Call(const SchemeOptions& options, std::string_view input) const {
    switch (options.method) {
      case Method::kSignPkcs1:
        return Sign(client::SignPadding::kPkcs1, options, input);
      case Method::kSignPss:
        return Sign(client::SignPadding::kPss, options, input);
      case Method::kDecryptOaep:
        return Decrypt(client::DecryptPadding::kOaep, options, input);
      case Method::kDecryptPkcs1:
        return Decrypt(client::DecryptPadding::kPkcs1, options, input);
      case Method::kRaw:
        break;
    }
    return Decrypt(client::DecryptPadding::kNone, options, input);
  }

  client::Result<std::string> Sign(client::SignPadding padding, const SchemeOptions& options,
                                   std::string_view digest) const {
    client::SignScheme scheme{.padding = padding};
    if (options.salt_length) {
      scheme.salt_length = std::min<size_t>(*options.salt_length, client::kMaxSaltLength);
    }
    return client_.SignDigest(name_, digest, WithHashes(scheme, options));
  }

  client::Result<std::string> Decrypt(client::DecryptPadding padding, const SchemeOptions& options,
                                      std::string_view ciphertext) const {
    const client::DecryptScheme scheme{.padding = padding,
                                       .label = std::string(AsText(options.label))};
    return client_.Decrypt(name_, ciphertext, WithHashes(scheme, options));
  }

  client::Client client_;
  std::string name_;
};

}  // namespace

std::unique_ptr<KeyHolder> OpenServedKey(const std::string& server, const std::string& name) {
  return std::make_unique<ServedKey>(server, name);
}

}  // namespace bireme::cli
