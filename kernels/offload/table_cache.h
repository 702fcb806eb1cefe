// The tables that one device holds, of the keys that it used last.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "kernels/offload/key.h"
#include "kernels/offload/pipe.h"

namespace bireme::offload {

using Tables = std::array<std::unique_ptr<gpu::Memory>, gpu::kPasses>;

// Tables that leave the cache are wiped once no launch holds them. Thread-safe.
class TableCache {
 public:
  explicit TableCache(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // Builds and uploads them if need be.
  Result<std::shared_ptr<const Tables>> Get(const Key& key, Pipe& pipe);
  void Forget(const Key& key);

  // Whether Get would leave all other keys in place.
  bool HasRoomFor(const Key& key) const;

 private:
  struct Entry {
    uint64_t id;
    size_t bytes;
    std::shared_ptr<const Tables> tables;
  };
  using List = std::list<Entry>;

  // Moves the entry, if there is one, to a list that the caller destroys outside the lock.
  void Remove(uint64_t id, List& removed);

  const size_t limit_bytes_;
  mutable std::mutex mutex_;
  List latest_first_;
  std::unordered_map<uint64_t, List::iterator> by_id_;
  size_t bytes_ = 0;
};

}  // namespace bireme::offload
