#include "kernels/offload/table_cache.h"

#include <algorithm>
#include <tuple>

namespace bireme::offload {

TableCache::TableCache(size_t limit_bytes, Build build)
    : limit_bytes_(limit_bytes),
      build_(std::move(build)),
      prefetcher_([this](const std::stop_token& stop) { PrefetchAll(stop); }) {}

Result<TableCache::Held> TableCache::Get(const Key& key) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !building_.contains(key.id); });
  return Get(key, std::move(lock));
}

// Requires: nobody is building them.
Result<TableCache::Held> TableCache::Get(const Key& key, std::unique_lock<std::mutex> lock) {
  if (const auto found = by_id_.find(key.id); found != by_id_.end()) {
    oldest_first_.splice(oldest_first_.end(), oldest_first_, found->second);
    return found->second->tables;
  }

  building_.insert(key.id);
  bytes_ += key.table_bytes();
  List removed;
  for (auto next = oldest_first_.begin(); bytes_ > limit_bytes_ && next != oldest_first_.end();) {
    if (const auto entry = next++; entry->tables.use_count() == 1) Remove(entry, removed);
  }
  lock.unlock();
  removed.clear();
  Result<Held> built = build_(key);

  lock.lock();
  building_.erase(key.id);
  changed_.notify_all();
  if (built.ok()) {
    by_id_[key.id] = oldest_first_.insert(
        oldest_first_.end(), {.id = key.id, .bytes = key.table_bytes(), .tables = *built});
  } else {
    bytes_ -= key.table_bytes();
  }
  return built;
}

void TableCache::Prefetch(const Key& key) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(wanted_, &key) == 0) wanted_.push_back(&key);
  changed_.notify_all();
}

void TableCache::PrefetchAll(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this] { return !wanted_.empty(); })) return;
    const Key& key = *wanted_.front();
    wanted_.pop_front();
    // After a failure the key stays on the CPU, and is asked for again.
    if (!building_.contains(key.id)) std::ignore = Get(key, std::move(lock));
  }
}

void TableCache::Forget(const Key& key) {
  List removed;
  std::unique_lock lock(mutex_);
  std::erase(wanted_, &key);
  changed_.wait(lock, [&] { return !building_.contains(key.id); });
  if (const auto found = by_id_.find(key.id); found != by_id_.end()) Remove(found->second, removed);
}

bool TableCache::Has(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  return by_id_.contains(key.id);
}

bool TableCache::HasRoomFor(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  return bytes_ + key.table_bytes() <= limit_bytes_;
}

bool TableCache::over_limit() const {
  const std::scoped_lock lock(mutex_);
  return bytes_ > limit_bytes_;
}

void TableCache::Remove(List::iterator entry, List& removed) {
  by_id_.erase(entry->id);
  bytes_ -= entry->bytes;
  removed.splice(removed.end(), oldest_first_, entry);
}

}  // namespace bireme::offload
