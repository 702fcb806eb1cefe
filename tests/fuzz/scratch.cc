#include "tests/fuzz/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "service/base/file.h"
#include "tests/fuzz/target.h"

namespace bireme::fuzz {
namespace {

struct ScratchFolder {
  ScratchFolder() { Expect(mkdtemp(path.data()) != nullptr, "a folder can be made"); }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code harmless;
    std::filesystem::remove_all(path, harmless);
  }

  std::string path = std::filesystem::temp_directory_path() / "bireme-fuzz-XXXXXX";
};

}  // namespace

std::string ScratchPath(std::string_view name) {
  static const ScratchFolder folder;
  return Concat(folder.path, "/", name);
}

// A file that is emptied and written again would be flushed to the disk each time.
std::string Put(std::string path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  Expect(WriteAll(file.get(), AsBytes(content)) && ftruncate(file.get(), std::ssize(content)) == 0,
         "a file can be written");
  return path;
}

std::string ContentOf(const std::string& path) {
  const Result<SecretBytes> content = ReadStart(path, SIZE_MAX);
  Expect(content.ok(), "a file can be read");
  return std::string(AsText(*content));
}

}  // namespace bireme::fuzz
