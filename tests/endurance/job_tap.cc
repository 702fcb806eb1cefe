// Preloaded into a job. Its clock runs ten times as fast, so that a short job has many chunks and
// checkpoints. $JOB_TAP_FAULT strikes at the step with the number $JOB_TAP_STEP, where a step is a
// call that changes the disk:
//   kill, stop  SIGKILL or SIGTERM, before the step or halfway through a write.
//   full        This step and all later ones fail for want of room, unless they remove something.
// The fault "count" prints each step, and "keep-tails" is a planted one: no file is ever shortened.
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>

#include "tests/endurance/tap.h"

namespace {

using bireme::test::Variable;

constexpr int64_t kSpeed = 10;
constexpr int64_t kBillion = 1'000'000'000;

timespec Scaled(const timespec& time, int64_t times, int64_t over) {
  const int64_t nanoseconds = (time.tv_sec * kBillion + time.tv_nsec) * times / over;
  return {.tv_sec = nanoseconds / kBillion, .tv_nsec = nanoseconds % kBillion};
}

// Returns whether the disk is full.
bool Step() {
  static std::atomic<int64_t> steps = 0;
  const std::string_view fault = Variable("JOB_TAP_FAULT");
  if (fault == "count") std::fputs("step\n", stderr);
  const char* const chosen = std::getenv("JOB_TAP_STEP");
  if (chosen == nullptr) return false;
  const int64_t past = steps++ - std::strtol(chosen, nullptr, 10);
  if (past == 0 && fault == "kill") raise(SIGKILL);
  if (past == 0 && fault == "stop") raise(SIGTERM);
  if (past < 0 || fault != "full") return false;
  errno = ENOSPC;
  return true;
}

// Open MPI has files of its own.
bool IsTheJobs(std::string_view path) { return path.starts_with(Variable("JOB_TAP_FOLDER")); }

bool IsTheJobs(int file) {
  struct stat own{};
  struct stat folder{};
  const char* const path = std::getenv("JOB_TAP_FOLDER");
  return path != nullptr && fstat(file, &own) == 0 && stat(path, &folder) == 0 &&
         own.st_dev == folder.st_dev;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  static auto* const real = BIREME_REAL(clock_gettime);
  const int outcome = real(clock, now);
  if (clock == CLOCK_MONOTONIC) *now = Scaled(*now, kSpeed, 1);
  return outcome;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* until) {
  static auto* const real = BIREME_REAL(pthread_cond_clockwait);
  const timespec true_time = Scaled(*until, 1, clock == CLOCK_MONOTONIC ? kSpeed : 1);
  return real(condition, mutex, clock, &true_time);
}

ssize_t write(int file, const void* data, size_t size) {
  static auto* const real = BIREME_REAL(write);
  if (!IsTheJobs(file)) return real(file, data, size);
  if (Step()) return -1;
  const ssize_t half = real(file, data, size / 2);
  if (half < 0) return half;
  if (Step()) return half > 0 ? half : -1;
  const ssize_t rest = real(file, static_cast<const char*>(data) + half, size - half);
  return rest < 0 && half == 0 ? rest : half + (rest < 0 ? 0 : rest);
}

int fsync(int file) { return IsTheJobs(file) && Step() ? -1 : BIREME_REAL(fsync)(file); }

int fdatasync(int file) { return IsTheJobs(file) && Step() ? -1 : BIREME_REAL(fdatasync)(file); }

int mkdir(const char* path, mode_t mode) noexcept {
  return IsTheJobs(path) && Step() ? -1 : BIREME_REAL(mkdir)(path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return IsTheJobs(from) && Step() ? -1 : BIREME_REAL(rename)(from, to);
}

int ftruncate(int file, off_t size) noexcept {
  if (IsTheJobs(file)) {
    if (Variable("JOB_TAP_FAULT") == "keep-tails") return 0;
    Step();
  }
  return BIREME_REAL(ftruncate)(file, size);
}

int unlink(const char* path) noexcept {
  if (IsTheJobs(path)) Step();
  return BIREME_REAL(unlink)(path);
}

int unlinkat(int folder, const char* path, int flags) noexcept {
  if (IsTheJobs(folder) || IsTheJobs(path)) Step();
  return BIREME_REAL(unlinkat)(folder, path, flags);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
