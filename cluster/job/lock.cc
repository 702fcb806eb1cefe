#include "cluster/job/lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <tuple>

#include "cluster/job/part.h"

namespace bireme::cluster {
namespace {

constexpr size_t kMostSignatureBytes = 1024;
constexpr std::string_view kLocalLocks =
    "this file system's locks bind one host only; mount it so that they hold for all (Lustre: -o "
    "flock; NFS: without nolock or local_lock), or run one job, on one host";

std::string LockPath(const std::string& out) { return Concat(out, "/", kWorkFolder, "/lock"); }

// Opened anew, since a shared file system shows another host's writes only then.
std::string SignatureIn(const std::string& out) {
  const Result<SecretBytes> text = ReadStart(LockPath(out), kMostSignatureBytes);
  return text.ok() ? std::string(AsText(*text)) : "";
}

}  // namespace

Result<bool> TryLock(int descriptor, const std::string& path) {
  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(descriptor, F_OFD_SETLK, &whole) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  return About("the output needs a file system with locks", SystemError("lock", path));
}

Result<FolderLock> FolderLock::Take(const std::string& out) {
  const std::string path = LockPath(out);
  FolderLock lock;
  lock.out_ = out;
  lock.file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock.file_.valid()) return SystemError("write in", out);
  BIREME_ASSIGN_OR_RETURN(const bool locked, TryLock(lock.file_.get(), path));
  // A job that has just ended may have removed the file that was locked.
  struct stat facts{};
  if (!locked || fstat(lock.file_.get(), &facts) != 0 || facts.st_nlink == 0) {
    return FailedPreconditionError("another job is running in ", out,
                                   " and holds its lock; wait for it, or choose another --out");
  }
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string place = Concat(host.data(), " ", facts.st_dev, " ");
  lock.name_ = Concat(place, getpid(), " ",
                      std::chrono::system_clock::now().time_since_epoch().count(), "\n");
  const std::string last = SignatureIn(out);
  lock.last_run_may_be_alive_ = !last.empty() && !last.starts_with(place);
  return lock;
}

Status FolderLock::CheckKeepsOut(const std::string& out) {
  const std::string path = LockPath(out);
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  if (!file.valid()) return {};  // Then this rank cannot write there either.
  BIREME_ASSIGN_OR_RETURN(const bool locked, TryLock(file.get(), path));
  if (!locked) return {};
  return FailedPreconditionError("it got the lock of ", out, ", which rank 0 holds, so ",
                                 kLocalLocks);
}

Status FolderLock::Sign() {
  if (ftruncate(file_.get(), 0) == 0 && WriteAll(file_.get(), AsBytes(name_)) &&
      fdatasync(file_.get()) == 0) {
    return {};
  }
  return SystemError("write in", out_);
}

Status FolderLock::CheckSigned() const {
  if (!name_.empty() && SignatureIn(out_).starts_with(name_)) return {};
  return FailedPreconditionError("another job has been let into ", out_,
                                 ", so this one ends: ", kLocalLocks);
}

void FolderLock::Unsign() const {
  std::array<char, kMostSignatureBytes> text{};
  // If any of this fails, the next run only takes more care.
  if (pread(file_.get(), text.data(), text.size() - 1, 0) > 0 && text.data() == name_) {
    std::ignore = ftruncate(file_.get(), 0);
  }
}

}  // namespace bireme::cluster
