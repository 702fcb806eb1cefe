#include "clients/cli/execute.h"

#include <unistd.h>

#include <filesystem>

#include "service/base/file.h"

namespace bireme::cli {

Status Execute(std::string_view program, char** argv) {
  std::error_code unknown;
  std::string path =
      std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename(program);
  argv[0] = path.data();
  execv(path.c_str(), argv);
  return SystemError("run", path);
}

}  // namespace bireme::cli
