// The keys that a server holds at one time, by name and version.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "service/folder/key_name.h"
#include "service/rsa/prepared_key.h"
#include "service/server/store/kms_algorithm.h"

namespace bireme {

struct KeyVersion {
  bool enabled() const { return key != nullptr; }

  uint32_t number = 0;
  std::shared_ptr<const PreparedKey> key;  // None if disabled: its file is not even read.
  std::vector<Bytes> certificates;         // As PrivateKey has them.
};

struct ServedKey {
  // The given version, or else the primary one. Fails unless it is enabled.
  Result<const KeyVersion*> Choose(std::optional<uint32_t> version) const;
  // Null if there is none of that number.
  const KeyVersion* Find(uint32_t number) const;

  std::string name;
  Policy policy;
  std::optional<KmsAlgorithm> kms_algorithm;  // If one was chosen.
  std::vector<KeyVersion> versions;           // In rising order.
  uint32_t primary = 0;                       // An enabled version, or 0.
};

// Immutable. A reload makes a new one, which shares the prepared keys that have not changed.
class KeyStore {
 public:
  using Map = std::map<std::string, ServedKey, std::less<>>;

  explicit KeyStore(Map keys = {});

  // Null if there is none of that name.
  const ServedKey* Find(std::string_view name) const;
  const Map& all() const { return keys_; }
  // The length of the longest modulus.
  size_t max_bytes() const { return max_bytes_; }

 private:
  Map keys_;
  size_t max_bytes_ = 0;
};

// What callers will notice, one line for each change.
std::vector<std::string> ChangesBetween(const KeyStore& before, const KeyStore& after);

}  // namespace bireme
