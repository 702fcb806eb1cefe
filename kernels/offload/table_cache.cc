#include "kernels/offload/table_cache.h"

namespace bireme::offload {

Result<std::shared_ptr<const Tables>> TableCache::Get(const Key& key, Pipe& pipe) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_id_.find(key.id); found != by_id_.end()) {
      latest_first_.splice(latest_first_.begin(), latest_first_, found->second);
      return found->second->tables;
    }
  }

  // The check must share nothing with the operation. One corrupt entry in a common table could
  // pass a result that is right modulo one prime only, which reveals the key.
  auto tables = std::make_shared<Tables>();
  for (int pass = 0; pass < key.passes(); ++pass) {
    BIREME_ASSIGN_OR_RETURN(const auto words, key.BuildTables(static_cast<gpu::Pass>(pass)));
    BIREME_ASSIGN_OR_RETURN((*tables)[pass], pipe.Upload(words));
  }

  List removed;
  const std::scoped_lock lock(mutex_);
  Remove(key.id, removed);  // Another thread may have built them too.
  bytes_ += key.table_bytes();
  while (bytes_ > limit_bytes_ && !latest_first_.empty()) Remove(latest_first_.back().id, removed);
  latest_first_.push_front({.id = key.id, .bytes = key.table_bytes(), .tables = tables});
  by_id_[key.id] = latest_first_.begin();
  return tables;
}

void TableCache::Forget(const Key& key) {
  List removed;
  const std::scoped_lock lock(mutex_);
  Remove(key.id, removed);
}

bool TableCache::HasRoomFor(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  return by_id_.contains(key.id) || bytes_ + key.table_bytes() <= limit_bytes_;
}

void TableCache::Remove(uint64_t id, List& removed) {
  const auto node = by_id_.extract(id);
  if (node.empty()) return;
  bytes_ -= node.mapped()->bytes;
  removed.splice(removed.end(), latest_first_, node.mapped());
}

}  // namespace bireme::offload
