#include "clients/cli/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "service/base/place_file.h"
#include "service/keys/recognise.h"

namespace bireme::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSearchedBytes = size_t{1} << 20;  // No key file is longer.
constexpr int kMostLinks = 40;

bool IsOwnDescriptor(const fs::path& path) {
  std::error_code absent;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", absent) &&
         fs::is_symlink(path, absent);
}

// Stops at one of this process's descriptors, to which /dev/stdout leads.
fs::path FollowLinks(fs::path path) {
  for (int i = 0; i < kMostLinks && !IsOwnDescriptor(path); ++i) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

Status Write(const std::string& out, ByteView bytes, Secrecy secrecy) {
  if (out == "-") return Print(AsText(bytes));
  // This also fails at a link that the kernel would refuse to follow.
  struct stat old = {};
  const bool exists = stat(out.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return SystemError("write", out);
  const fs::path path = FollowLinks(out);
  const bool descriptor = IsOwnDescriptor(path);
  if (descriptor || (exists && !S_ISREG(old.st_mode))) {
    const Descriptor stream(descriptor ? dup(std::stoi(path.filename()))
                                       : open(out.c_str(), O_WRONLY | O_CLOEXEC));
    return stream.valid() && WriteAll(stream.get(), bytes) ? Status() : SystemError("write", out);
  }
  if (secrecy == Secrecy::kSecret) return PlaceFile(path, bytes, 0600, IfExists::kReplace);
  return PlaceFile(path, bytes, 0666, IfExists::kReplace, [&](int fd) {
    if (!exists) return true;
    // Few users may keep another's owner or group.
    const uid_t owner = geteuid() == 0 ? old.st_uid : geteuid();
    return (fchown(fd, owner, old.st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
           fchmod(fd, old.st_mode & ACCESSPERMS) == 0;
  });
}

}  // namespace

Status Print(std::string_view text) { return WriteFile("-", AsBytes(text), 0, IfExists::kReplace); }

void Warn(const std::string& text) { std::fprintf(stderr, "bireme: warning: %s\n", text.c_str()); }

Status WriteOutput(const OperationOptions& options, const KeyHolder::Output& output,
                   Secrecy secrecy) {
  BIREME_RETURN_IF_ERROR(CheckOutput(options));  // Again, since an operation can take long.
  BIREME_RETURN_IF_ERROR(Write(options.out, output.bytes, secrecy));
  if (options.show_version) std::fprintf(stderr, "key %s\n", output.key.c_str());
  return {};
}

Status CheckOutput(const OperationOptions& options) {
  const std::string& out = options.out;
  struct stat old = {};
  if (out == "-" || stat(out.c_str(), &old) != 0 || !S_ISREG(old.st_mode)) return {};
  const auto is_out = [&old](const struct stat& file) {
    return file.st_dev == old.st_dev && file.st_ino == old.st_ino;
  };
  const auto read_error = [](std::string_view input) {
    return InvalidArgumentError("--out would overwrite ", input,
                                ", which this command reads; choose another file");
  };
  const client::Options& client = options.key.server.client;
  struct stat file = {};
  for (const std::string& input :
       {options.input, options.key.file.value_or(""), options.key.password_file.value_or(""),
        client.ca_file, client.cert_file, client.cert_key_file, client.token_file}) {
    if (input != "-" && stat(input.c_str(), &file) == 0 && is_out(file)) return read_error(input);
  }
  if (fstat(STDIN_FILENO, &file) == 0 && is_out(file)) return read_error("standard input");
  if (IsOwnDescriptor(FollowLinks(out))) return {};  // Whoever opened it chose what is kept.

  if (old.st_size > 0) {
    const Result<SecretBytes> content = ReadStart(out, kSearchedBytes);
    if (!content.ok()) return About("--out might be a private key", content.status());
    if (HoldsPrivateKey(*content)) {
      return AlreadyExistsError(
          out, " holds a private key, and a key is never overwritten; choose another --out");
    }
  }
  // A rename would replace even a file that is read-only.
  return access(out.c_str(), W_OK) == 0 ? Status() : SystemError("write", out);
}

}  // namespace bireme::cli
