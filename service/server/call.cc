#include "service/server/call.h"

#include <map>
#include <tuple>

namespace bireme {
namespace {

// Only a few names are offered, since errors must stay short.
Status UnknownKeyError(std::string_view name, const KeyStore& keys, const Rights& rights) {
  constexpr size_t kMostLookedAt = 256;
  std::string known;
  size_t looked_at = 0;
  for (const auto& [known_name, key] : keys.all()) {
    const bool readable = rights.Allow(known_name, Right::kRead);
    if (++looked_at > kMostLookedAt ||
        (readable && known.size() + known_name.size() > kMaxNameBytes)) {
      known += known.empty() ? "others (see ListKeys)" : " and more (see ListKeys)";
      break;
    }
    if (readable) known += Concat(known.empty() ? "" : ", ", known_name);
  }
  return NotFoundError("unknown key \"", name, "\"; this server has ",
                       known.empty() ? "none for this caller" : known);
}

}  // namespace

Result<const ServedKey*> Call::FindKey(std::string_view key_name, Right right) const {
  if (!caller->rights.Allow(key_name, right)) {
    return PermissionDeniedError("caller \"", caller->name, "\" lacks the right \"", NameOf(right),
                                 "\" to key \"", key_name,
                                 "\"; the server's operator can grant it");
  }
  if (const ServedKey* const served = snapshot->keys->Find(key_name)) return served;
  return UnknownKeyError(key_name, *snapshot->keys, caller->rights);
}

Result<Target> Call::FindVersion(std::string_view text, Right right) const {
  if (text.empty()) return InvalidArgumentError("no key is named; set the field `key`");
  const Result<KeyName> parsed = KeyName::Parse(text);
  if (!parsed.ok()) return NotFoundError("unknown key; ", parsed.status().message());
  Target target{.version_named = parsed->version.has_value()};
  BIREME_ASSIGN_OR_RETURN(target.key, FindKey(parsed->name, right));
  BIREME_ASSIGN_OR_RETURN(target.version, target.key->Choose(parsed->version));
  return target;
}

Record Call::ToRecord(Code outcome) const {
  Record record{.call = name,
                .peer = peer.address,
                .operation = plain ? NameOf(plain->scheme.method) : "",
                .outcome = outcome,
                .duration = std::chrono::steady_clock::now() - arrival};
  if (caller != nullptr) record.caller = caller->name;
  if (!plain || targets.empty()) {
    record.parts.push_back({.key = plain ? plain->key : key,
                            .outcome = outcome,
                            .count = plain ? plain->items.size() : item_count});
    return record;
  }

  std::map<std::tuple<std::string_view, uint32_t, Code>, size_t> counts;
  const auto code_of = [&](size_t i) {
    return outcome == Code::kOk ? request.operations[i].status.code() : outcome;
  };
  for (size_t i = 0; i < targets.size(); ++i) {
    const Code code = code_of(i);
    if (const Target& target = targets[i]; target.key != nullptr) {
      size_t& count = ++counts[{target.key->name, target.version->number, code}];
      // Neighbours are mostly alike.
      for (; i + 1 < targets.size() && targets[i + 1].version == target.version &&
             code_of(i + 1) == code;
           ++i)
        ++count;
      continue;
    }
    const std::string_view own = plain->items[i].key;
    ++counts[{own.empty() ? plain->key : own, 0, code}];
  }
  for (const auto& [group, count] : counts) {
    const auto& [key_name, version, code] = group;
    record.parts.push_back({.key = key_name, .version = version, .outcome = code, .count = count});
  }
  return record;
}

}  // namespace bireme
