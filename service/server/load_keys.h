// Fills a KeyStore from the files that the command line names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/core/engine.h"
#include "service/server/key_store.h"

namespace bireme {

struct KeySources {
  std::vector<std::string> files;  // [NAME=]FILE
  std::optional<std::string> folder;
  std::optional<std::string> password_file;
  std::map<std::string, Policy> policies;  // By key name.
};

// Fails on the first key that cannot be served: a server never starts with a part of its keys.
Result<KeyStore> LoadKeys(const KeySources& sources, const Engine& engine, Weak weak);

}  // namespace bireme
