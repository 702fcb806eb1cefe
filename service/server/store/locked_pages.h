// Keeps the memory that holds a key out of swap.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/core/status.h"

namespace bireme {

// Pages stay locked while any object has them.
class LockedPages {
 public:
  // Fails if the limit on locked memory has left a page unlocked, and the machine has swap.
  static Status CheckNoneCanBeSwapped();

  // Calls `make`, and locks the pages of the secrets that it allocates and does not free.
  explicit LockedPages(const std::function<void()>& make);
  ~LockedPages();
  LockedPages(const LockedPages&) = delete;
  LockedPages& operator=(const LockedPages&) = delete;

 private:
  std::vector<std::byte*> pages_;
  bool whole_ = true;
};

}  // namespace bireme
