// Notices when files change, by looking at them. Unlike inotify, that works on NFS, and through the
// links that Kubernetes swaps.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace bireme {

struct FileState {
  // All zeros if the file is missing, or is neither a plain file nor a folder.
  using Stamp = std::array<uint64_t, 5>;

  bool operator==(const FileState&) const = default;

  std::string path;
  Stamp stamp{};
};

class FileWatch {
 public:
  // Call it before reading the file, so that no change can slip in between.
  FileState Add(const std::string& path);

  bool Has(const std::string& path) const { return stamps_.contains(path); }
  bool Changed() const;

 private:
  std::map<std::string, FileState::Stamp> stamps_;
};

}  // namespace bireme
