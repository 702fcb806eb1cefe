#include "service/server/config/file_checks.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>

namespace bireme {
namespace {

// Kubernetes gives its volumes mode 0777, and mounts them read-only.
bool IsOnReadOnlyMount(const std::string& path) {
  struct statvfs mount = {};
  return statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

// In a sticky folder, such as /tmp, others can add files but not replace them.
Status CheckFoldersAbove(const std::filesystem::path& path) {
  for (std::filesystem::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    struct stat found = {};
    if (stat(folder.c_str(), &found) == 0 && (found.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH &&
        !IsOnReadOnlyMount(folder)) {
      return PermissionDeniedError("every user can write ", folder.native(), ", and so replace ",
                                   path.native(), "; run `chmod o-w` on that folder");
    }
  }
  return {};
}

}  // namespace

bool IsStream(const std::string& path) {
  struct stat file = {};
  return path == "-" || (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode));
}

Status CheckNotWorldWritable(const std::string& path) {
  namespace fs = std::filesystem;
  struct stat file = {};
  if (path == "-" || stat(path.c_str(), &file) != 0 || S_ISCHR(file.st_mode) ||
      S_ISSOCK(file.st_mode)) {
    return {};
  }
  if ((file.st_mode & S_IWOTH) != 0 && !IsOnReadOnlyMount(path)) {
    return PermissionDeniedError("every user can write ", path, "; run `chmod o-w` on it");
  }
  std::error_code ignored;
  const fs::path named = fs::absolute(path, ignored).lexically_normal();
  const fs::path real = fs::canonical(path, ignored);
  BIREME_RETURN_IF_ERROR(CheckFoldersAbove(named));
  return real == named ? Status() : CheckFoldersAbove(real);
}

Status CheckUsable(const std::string& path, ServerPhase phase) {
  if (phase == ServerPhase::kStarting || !IsStream(path)) return CheckNotWorldWritable(path);
  return FailedPreconditionError("a running server reads only plain files, and ", path,
                                 " is not one; replace it, or restart the server");
}

}  // namespace bireme
