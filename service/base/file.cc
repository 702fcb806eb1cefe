#include "service/base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace bireme {

bool WriteAll(int fd, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes = bytes.subspan(count);
  }
  return true;
}

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

Status SystemError(std::string_view action, std::string_view path) {
  const int error = errno;
  Code code = error == ENOENT ? Code::kNotFound : Code::kFailedPrecondition;
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) code = Code::kResourceExhausted;
  return {code, Concat("cannot ", action, " ", path, ": ", std::generic_category().message(error))};
}

Status ReadInPieces(const std::string& path, const std::function<bool(ByteView)>& consume) {
  const std::string name = path == "-" ? "standard input" : path;
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError("read", name);
  SecretBytes buffer(size_t{1} << 16);
  while (true) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0 && errno != EINTR) return SystemError("read", name);
    if (count == 0 || (count > 0 && !consume(ByteView(buffer).first(count)))) return {};
  }
}

Result<SecretBytes> ReadStart(const std::string& path, size_t max_bytes) {
  SecretBytes bytes;
  BIREME_RETURN_IF_ERROR(ReadInPieces(path, [&](ByteView piece) {
    piece = piece.first(std::min(piece.size(), max_bytes - bytes.size()));
    bytes.insert(bytes.end(), piece.begin(), piece.end());
    return bytes.size() < max_bytes;
  }));
  return bytes;
}

Status WriteFile(const std::string& path, ByteView bytes, mode_t mode, IfExists if_exists) {
  if (path == "-") {
    return WriteAll(STDOUT_FILENO, bytes) ? Status() : SystemError("write", "standard output");
  }
  const bool fresh = if_exists == IfExists::kRefuse;
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (fresh ? O_EXCL : O_TRUNC), mode));
  if (!file.valid()) return SystemError("write", path);
  if (WriteAll(file.get(), bytes) && (!fresh || fsync(file.get()) == 0)) return {};
  const Status failure = SystemError("write", path);
  if (fresh) unlink(path.c_str());
  return failure;
}

}  // namespace bireme
