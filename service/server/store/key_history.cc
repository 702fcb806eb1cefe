#include "service/server/store/key_history.h"

#include <algorithm>

namespace bireme {

void KeyHistory::KeepDisabled(KeyTable& plan, Problems& problems) {
  for (auto& [name, key] : plan) {
    Memory& memory = keys_[name];
    for (auto& [number, version] : key.versions) {
      if (version.enabled_by_marker) memory.disabled_by_marker.erase(number);
      if (version.enabled_by_setting || key.enabled) memory.disabled_by_setting.erase(number);
      if (version.marker) memory.disabled_by_marker.insert(number);
      if (version.disabled_by_setting || key.disabled) memory.disabled_by_setting.insert(number);

      const bool by_marker = memory.disabled_by_marker.contains(number);
      if (version.disabled || (!by_marker && !memory.disabled_by_setting.contains(number)))
        continue;
      version.disabled = true;
      problems.serious.push_back(FailedPreconditionError(
          name, "/", number, " stays disabled, though ",
          by_marker ? "its marker has gone; put that back, or run `bireme key enable`"
                    : "`disabled = true` has gone; put that back, or write `disabled = false`"));
    }
  }
}

void KeyHistory::ChoosePrimary(const KeySettings& settings, ServedKey& served, Problems& problems) {
  Memory& memory = keys_[served.name];
  uint32_t newest = 0;
  for (const KeyVersion& version : served.versions) {
    memory.highest = std::max(memory.highest, version.number);
    if (version.enabled()) newest = version.number;
  }
  served.highest = memory.highest;
  if (newest == 0) return;

  const uint32_t wanted = settings.primary.value_or(newest);
  if (const Status fit = CheckPrimary(settings, served, memory, wanted); !fit.ok()) {
    problems.serious.push_back(fit);
    served.primary = served.Choose(memory.primary).ok() ? memory.primary : 0;
    return;
  }
  served.primary = memory.primary = wanted;
  memory.primary_was_marked = settings.primary_marker.has_value();
}

Status KeyHistory::CheckPrimary(const KeySettings& settings, const ServedKey& served,
                                const Memory& memory, uint32_t wanted) {
  const std::string& name = served.name;
  if (settings.primary) {
    if (served.Choose(wanted).ok()) return {};
    return FailedPreconditionError(settings.primary_marker.value_or(settings.origin),
                                   " makes version ", wanted, " the primary one of key \"", name,
                                   "\", but it is disabled or missing; name another");
  }
  if (wanted == memory.primary) return {};
  const KeyVersion* const last = served.Find(memory.primary);
  if (last == nullptr && (memory.primary > wanted || memory.primary_was_marked)) {
    return FailedPreconditionError(
        name, "/", memory.primary, " was the primary version and is missing, so calls must name a ",
        "version; put it back, or choose another with `bireme key promote` or `primary`");
  }
  // The newest version may not be meant for use yet.
  if (settings.primary_marker || (memory.primary_was_marked && last->enabled())) {
    return FailedPreconditionError("no single marker names the primary version of key \"", name,
                                   "\"; run `bireme key promote`");
  }
  return {};
}

}  // namespace bireme
