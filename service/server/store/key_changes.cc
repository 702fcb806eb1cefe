#include "service/server/store/key_changes.h"

namespace bireme {
namespace {

Change ChangeTo(const ServedKey& key, const KeyVersion& version, std::string_view event,
                const std::string& text) {
  const std::string fingerprint(version.fingerprint());
  return {.event = event,
          .text = fingerprint.empty() ? text : Concat(text, ", fingerprint ", fingerprint),
          .key = key.name,
          .version = version.number,
          .fingerprint = fingerprint};
}

const KeyVersion* VersionOf(const ServedKey* key, uint32_t number) {
  return key != nullptr ? key->Find(number) : nullptr;
}

void AddGains(const ServedKey* then, const ServedKey& now, std::vector<Change>& changes) {
  for (const KeyVersion& version : now.versions) {
    const KeyVersion* const old = VersionOf(then, version.number);
    if (!version.enabled() || (old != nullptr && old->enabled())) continue;
    changes.push_back(
        ChangeTo(now, version, "KeyEnabled", Concat("serving ", now.name, "/", version.number)));
  }
  if (then == nullptr) return;
  if (now.primary != 0 && then->primary != now.primary) {
    changes.push_back(
        ChangeTo(now, *now.Find(now.primary), "KeyPromoted",
                 Concat("the primary version of ", now.name, " is now ", now.primary)));
  }
  if (then->policy != now.policy) {
    changes.push_back({.event = "KeyPolicyChanged",
                       .text = Concat("the policy of ", now.name, " has changed"),
                       .key = now.name});
  }
}

void AddLosses(const ServedKey& then, const ServedKey* now, std::vector<Change>& changes) {
  for (const KeyVersion& version : then.versions) {
    const KeyVersion* const left = VersionOf(now, version.number);
    const std::string name = Concat(then.name, "/", version.number);
    if (left == nullptr) {
      changes.push_back(ChangeTo(then, version, "KeyRemoved", "no longer serving " + name));
    } else if (left->destroyed && !version.destroyed) {
      changes.push_back(ChangeTo(then, *left, "KeyDestroyed", name + " is destroyed"));
    } else if (!left->enabled() && version.enabled()) {
      changes.push_back(ChangeTo(then, version, "KeyDisabled", "no longer serving " + name));
    }
  }
}

}  // namespace

std::vector<Change> ChangesBetween(const KeyStore& before, const KeyStore& after) {
  std::vector<Change> changes;
  for (const auto& [name, now] : after.all()) AddGains(before.Find(name), now, changes);
  for (const auto& [name, then] : before.all()) AddLosses(then, after.Find(name), changes);
  return changes;
}

}  // namespace bireme
