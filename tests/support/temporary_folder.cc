#include "tests/support/temporary_folder.h"

#include <cstdlib>
#include <stdexcept>

#include "service/base/file.h"

namespace bireme::test {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "bireme-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("could not make a folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::Write(const std::string& name, ByteView content) const {
  const fs::path path = path_ / name;
  fs::create_directories(path.parent_path());
  const Status written = WriteFile(path, content, 0600, IfExists::kReplace);
  if (!written.ok()) throw std::runtime_error(written.message());
  return path;
}

}  // namespace bireme::test
