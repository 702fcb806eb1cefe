// The C++ client of a bireme service. Byte strings are std::string. See example.cc.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cpp/hasher.h"
#include "clients/cpp/result.h"

namespace bireme::client {

enum class SignPadding : uint8_t { kPkcs1 = 1, kPss = 2 };
enum class DecryptPadding : uint8_t { kOaep = 1, kPkcs1 = 2, kNone = 3 };

// A salt length: as long as the key allows.
inline constexpr uint32_t kMaxSaltLength = UINT32_MAX;

struct SignScheme {
  SignPadding padding = SignPadding::kPkcs1;
  Hash hash = Hash::kSha256;
  std::optional<Hash> mgf1_hash;        // PSS only. Default: the hash.
  std::optional<uint32_t> salt_length;  // PSS only. Default: the hash's length.
};

struct DecryptScheme {
  DecryptPadding padding = DecryptPadding::kOaep;
  Hash hash = Hash::kSha256;
  std::optional<Hash> mgf1_hash;  // OAEP only. Default: the hash.
  std::string label;              // OAEP only.
};

struct KeyInfo {
  std::string name;
  size_t bits = 0;
  size_t primes = 0;
  std::vector<std::string> methods;  // What its policy allows, such as "sign-pss".
  size_t full_batch = 0;             // The operations that fill the server's engine once.
};

struct PublicKey {
  KeyInfo info;
  std::string der;  // The SubjectPublicKeyInfo, in two encodings.
  std::string pem;
};

struct ServerInfo {
  std::string version;
  std::string engine;
  size_t threads = 0;
  std::chrono::milliseconds cpu_time{};
};

struct Options {
  // How long one call to the server may take, with its repeats while the server is overloaded.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  // The same for each of the calls into which the ...Many functions split their work.
  std::chrono::milliseconds batch_timeout = std::chrono::minutes(10);
  // The items in each such call, at most kMaxBatchSize, and how many calls are in flight at once.
  size_t batch_size = 256;
  size_t calls_in_flight = 4;

  // As many as keep both request and reply within 4 MiB for any key.
  static constexpr size_t kMaxBatchSize = 2048;
};

class Connection;

// Thread-safe. Copies share one connection. Like all of gRPC, it does not survive fork().
class Client {
 public:
  // `address` is HOST:PORT or unix:PATH. The first call connects.
  explicit Client(const std::string& address, const Options& options = {});

  Result<std::vector<KeyInfo>> ListKeys() const;
  Result<PublicKey> GetPublicKey(const std::string& key) const;
  Result<ServerInfo> GetServerInfo() const;

  // Hashes the message here, and sends only its digest.
  Result<std::string> Sign(const std::string& key, std::string_view message,
                           const SignScheme& scheme = {}) const;
  Result<std::string> SignDigest(const std::string& key, std::string_view digest,
                                 const SignScheme& scheme = {}) const;
  Result<std::string> Decrypt(const std::string& key, std::string_view ciphertext,
                              const DecryptScheme& scheme = {}) const;

  // These take any number of items, and return a result for each, in order. A bad item fails alone.
  // If a whole call fails, its items and those not yet sent get its error; the rest keep their
  // results.
  using Results = std::vector<Result<std::string>>;
  Results SignMany(const std::string& key, std::span<const std::string> messages,
                   const SignScheme& scheme = {}) const;
  Results SignManyDigests(const std::string& key, std::span<const std::string> digests,
                          const SignScheme& scheme = {}) const;
  Results DecryptMany(const std::string& key, std::span<const std::string> ciphertexts,
                      const DecryptScheme& scheme = {}) const;

 private:
  std::shared_ptr<const Connection> connection_;
};

}  // namespace bireme::client
