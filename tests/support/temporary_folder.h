// A folder for one test's files. A failure throws.
#pragma once

#include <filesystem>
#include <string>

#include "service/base/bytes.h"

namespace bireme::test {

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string PathOf(const std::string& name) const { return path_ / name; }
  // Makes or replaces the file, and the folders above it. Returns its path.
  std::string Write(const std::string& name, ByteView content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace bireme::test
