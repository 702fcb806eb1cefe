#include "service/server/store/locked_pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "kernels/core/secret.h"

namespace bireme {
namespace {

size_t PageBytes() { return static_cast<size_t>(getpagesize()); }

class LiveSecrets final : public SecretObserver {
 public:
  void Allocated(void* data, size_t size) override { sizes_[data] = size; }
  void Freed(void* data) override { sizes_.erase(data); }

  std::set<std::byte*> Pages() const {
    std::set<std::byte*> pages;
    for (const auto& [data, size] : sizes_) {
      auto* const start = static_cast<std::byte*>(data);
      for (std::byte* page = start - (reinterpret_cast<uintptr_t>(start) % PageBytes());
           page < start + size; page += PageBytes()) {
        pages.insert(page);
      }
    }
    return pages;
  }

 private:
  std::map<void*, size_t> sizes_;
};

// The kernel does not count how often a page was locked.
struct PageLocks {
  PageLocks() {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
  }

  std::mutex mutex;
  std::unordered_map<std::byte*, size_t> holders;
  std::atomic<size_t> partly_locked = 0;  // Objects.
};

PageLocks& ThePageLocks() {
  static auto* const locks = new PageLocks;  // A call may hold a key after main has ended.
  return *locks;
}

bool SwapIsOn() {
  std::ifstream table("/proc/swaps");
  std::string line;
  return std::getline(table, line) && std::getline(table, line);  // The first is a heading.
}

}  // namespace

Status LockedPages::CheckNoneCanBeSwapped() {
  if (ThePageLocks().partly_locked == 0 || !SwapIsOn()) return {};
  return ResourceExhaustedError(
      "the limit on locked memory is too low for the keys, so they may be written to swap; raise "
      "`ulimit -l`, or turn swap off");
}

LockedPages::LockedPages(const std::function<void()>& make) {
  // NOLINTNEXTLINE(misc-const-correctness): the allocator changes it.
  LiveSecrets secrets;
  make();
  PageLocks& locks = ThePageLocks();
  const std::scoped_lock lock(locks.mutex);
  for (std::byte* const page : secrets.Pages()) {
    if (mlock(page, PageBytes()) == 0) {
      pages_.push_back(page);
      ++locks.holders[page];
    } else {
      whole_ = false;
    }
  }
  if (!whole_) ++locks.partly_locked;
}

LockedPages::~LockedPages() {
  PageLocks& locks = ThePageLocks();
  const std::scoped_lock lock(locks.mutex);
  for (std::byte* const page : pages_) {
    if (--locks.holders[page] > 0) continue;
    locks.holders.erase(page);
    munlock(page, PageBytes());
  }
  if (!whole_) --locks.partly_locked;
}

}  // namespace bireme
