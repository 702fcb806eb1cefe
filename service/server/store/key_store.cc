#include "service/server/store/key_store.h"

#include <algorithm>
#include <utility>

namespace bireme {

const KeyVersion* ServedKey::Find(uint32_t number) const {
  const auto found = std::ranges::lower_bound(versions, number, {}, &KeyVersion::number);
  return found != versions.end() && found->number == number ? &*found : nullptr;
}

Result<const KeyVersion*> ServedKey::Choose(std::optional<uint32_t> version) const {
  const KeyVersion* const found = Find(version.value_or(primary));
  if (found != nullptr && found->enabled()) return found;
  if (!version && std::ranges::any_of(versions, &KeyVersion::enabled)) {
    return FailedPreconditionError("key \"", name, "\" has no primary version; name a version, or ",
                                   "have its operator see the server's log");
  }
  if (!version) {
    return FailedPreconditionError("key \"", name, "\" is disabled; its operator can enable it");
  }
  if (found == nullptr) {
    return NotFoundError("key \"", name, "\" has no version ", *version,
                         "; `bireme status` lists those it has");
  }
  return FailedPreconditionError(
      "version ", *version, " of key \"", name,
      found->destroyed ? "\" is destroyed; use another"
                       : "\" is disabled; use another, or have its operator enable it");
}

Result<const KeyVersion*> ServedKey::ChoosePublic(std::optional<uint32_t> version) const {
  const KeyVersion* const found = Find(version.value_or(primary));
  return found != nullptr && found->public_part ? found : Choose(version);
}

KeyStore::KeyStore(Map keys) : keys_(std::move(keys)) {
  for (const auto& [name, served] : keys_) {
    for (const KeyVersion& version : served.versions) {
      if (version.enabled()) max_bytes_ = std::max(max_bytes_, version.key->public_key().bytes());
    }
  }
}

const ServedKey* KeyStore::Find(std::string_view name) const {
  const auto found = keys_.find(name);
  return found != keys_.end() ? &found->second : nullptr;
}

}  // namespace bireme
