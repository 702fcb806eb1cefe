#include "clients/cpp/hasher.h"

#include <openssl/evp.h>

#include <array>
#include <stdexcept>

namespace bireme::client {
namespace {

void Require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("bireme: libcrypto could not compute a hash");
}

const EVP_MD* AlgorithmOf(Hash hash) {
  constexpr std::array kAlgorithms = {EVP_sha1, EVP_sha224, EVP_sha256, EVP_sha384, EVP_sha512};
  return kAlgorithms.at(static_cast<size_t>(hash) - 1)();
}

}  // namespace

Hasher::Hasher(Hash hash) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  Require(context_ && EVP_DigestInit_ex(context_.get(), AlgorithmOf(hash), nullptr) == 1);
}

Hasher& Hasher::Add(std::string_view piece) {
  Require(EVP_DigestUpdate(context_.get(), piece.data(), piece.size()) == 1);
  return *this;
}

std::string Hasher::Finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  Require(EVP_DigestFinal_ex(context_.get(), digest.data(), &size) == 1 &&
          EVP_DigestInit_ex(context_.get(), nullptr, nullptr) == 1);
  return {digest.begin(), digest.begin() + size};
}

}  // namespace bireme::client
