// Compares the keys of replicas.
#pragma once

#include <string>
#include <vector>

#include "clients/cpp/client.h"

namespace bireme::cli {

struct ReplicaKeys {
  std::string address;
  std::vector<client::KeyInfo> keys;
};

// Each entry is a sentence.
struct Agreement {
  static Agreement Of(const std::vector<ReplicaKeys>& replicas);

  // One name and number stand for different keys, so results depend on which replica answers.
  std::vector<std::string> conflicts;
  // Primaries or versions differ, as they do for a moment during a rotation.
  std::vector<std::string> differences;
};

}  // namespace bireme::cli
