// Locks that end with their process. They should hold across the hosts of a shared file system, but
// some of those grant a lock that binds one host only.
#pragma once

#include <string>

#include "service/base/file.h"

namespace bireme::cluster {

// Returns whether it got the lock, which lasts until the descriptor is closed.
Result<bool> TryLock(int descriptor, const std::string& path);

// The lock of an output folder. A run writes its name in the lock's file, so that it can tell when
// another has been let in.
class FolderLock {
 public:
  // Fails at once if a job is running in the folder. Requires: it has a work folder.
  static Result<FolderLock> Take(const std::string& out);

  // For a rank other than the one that holds it: fails if it can have the lock too.
  static Status CheckKeepsOut(const std::string& out);

  // Whether the last run was on another host or mount, and did not end in order. If locks do not
  // reach there, it may still be writing.
  bool last_run_may_be_alive() const { return last_run_may_be_alive_; }

  Status Sign();
  // Fails if another run has signed since.
  Status CheckSigned() const;
  // Says that the run has ended in order, unless another has signed.
  void Unsign() const;

 private:
  std::string out_;
  Descriptor file_;
  std::string name_;
  bool last_run_may_be_alive_ = false;
};

}  // namespace bireme::cluster
