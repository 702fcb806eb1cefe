// The calls of bireme.v1.Rsa that the module makes. Thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "clients/pkcs11/rpc/channel.h"

namespace bireme::pkcs11 {

// With the numbers that bireme.proto gives them.
enum class HashId : uint8_t { kDefault, kSha1, kSha224, kSha256, kSha384, kSha512 };
enum class SignPadding : uint8_t { kPkcs1 = 1, kPss };
enum class DecryptPadding : uint8_t { kOaep = 1, kPkcs1, kNone };

struct SignScheme {
  SignPadding padding = SignPadding::kPkcs1;
  HashId hash = HashId::kDefault;
  HashId mgf1_hash = HashId::kDefault;
  uint32_t salt_length = 0;
};

struct DecryptScheme {
  DecryptPadding padding = DecryptPadding::kOaep;
  HashId hash = HashId::kDefault;
  HashId mgf1_hash = HashId::kDefault;
  std::string label;
};

struct KeyInfo {
  // Whether the key's policy has the method, and the caller the right to it.
  bool Allows(std::string_view method) const;
  bool Signs() const { return Allows("sign-pkcs1") || Allows("sign-pss") || Allows("raw"); }
  bool Decrypts() const {
    return Allows("decrypt-oaep") || Allows("decrypt-pkcs1") || Allows("raw");
  }

  std::string name;
  uint32_t version = 0;  // The one asked for, or else the primary one; 0 if the key is disabled.
  std::vector<uint32_t> enabled_versions;
  std::set<std::string, std::less<>> methods;
  std::set<std::string, std::less<>> rights;
};

struct PublicKey {
  KeyInfo info;
  std::string der;
  std::vector<std::string> certificates;
};

class Service {
 public:
  // Calls with `token`, or if that is empty with the settings' own credentials.
  Service(Channel& channel, Buffer token) : channel_(channel), token_(std::move(token)) {}

  // Fails with kUnknownCaller unless the server would serve this caller.
  void Authenticate() const;
  std::vector<KeyInfo> ListKeys() const;
  PublicKey GetPublicKey(std::string_view key) const;
  Buffer Sign(std::string_view key, const SignScheme& scheme, std::string_view digest) const;
  Buffer Decrypt(std::string_view key, const DecryptScheme& scheme,
                 std::string_view ciphertext) const;

 private:
  Buffer Call(std::string_view method, std::string_view request) const;

  Channel& channel_;
  Buffer token_;
};

}  // namespace bireme::pkcs11
