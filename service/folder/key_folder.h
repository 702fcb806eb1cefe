// What a folder of keys holds, by the names of its files: NAME.pem is version 1 of NAME, and
// NAME/2.pem is version 2. A version's other files have its stem. docs/configuration.md lists them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/status.h"

namespace bireme {

struct FolderVersion {
  struct KeyFile {
    std::string path;
    std::optional<std::string> password_file;
    std::optional<std::string> certificates;
  };

  std::vector<KeyFile> files;  // More than one is a mistake.

  // The paths of its markers. Version 1's may lie in either of its two places.
  std::vector<std::string> disabled;
  std::vector<std::string> enabled;  // It was disabled, and is meant to serve again.
  std::vector<std::string> primary;  // It serves the calls that name no version.
  std::vector<std::string>
      destroyed;  // Its number is used up. The file has its public key, as PEM.
};

struct FolderKey {
  std::map<uint32_t, FolderVersion> versions;  // Each has a key file or a marker.
  Status listing;                              // If its own folder could not be listed.
};

struct KeyFolder {
  // Calls `before_listing` with each folder that it is about to list.
  static Result<KeyFolder> Read(const std::string& path,
                                const std::function<void(const std::string&)>& before_listing);

  std::map<std::string, FolderKey> keys;  // The names are not yet checked.
  std::vector<std::string> misnamed;  // Key files and markers in a key's folder, with no number.
};

}  // namespace bireme
