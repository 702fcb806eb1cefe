#include "clients/pkcs11/token/search.h"

#include <algorithm>

#include "clients/pkcs11/base/failure.h"

namespace bireme::pkcs11 {
namespace {

// Whether it can be NAME or NAME/VERSION. Tools also search for IDs of their own making.
bool MayNameKey(std::string_view text) {
  return !text.empty() && text.size() <= 256 &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// PKCS #11 has no error for a search that finds nothing, so the reason can only be written out.
std::optional<PublicKey> Fetch(const Service& service, std::string_view key) {
  try {
    PublicKey found = service.GetPublicKey(key);
    if (std::ranges::count(found.info.enabled_versions, found.info.version) > 0) return found;
    Fail(kUnknownKey, "key \"", key, "\" is disabled");
  } catch (const Failure& failure) {
    if (failure.code() != kUnknownKey && failure.code() != kForbidden) throw;
    Report(failure.what());
    return std::nullopt;
  }
}

}  // namespace

std::vector<Object> Search(const Service& service, Template wanted, bool login_required) {
  std::vector<Object> found;
  const auto add = [&](const std::optional<PublicKey>& version, uint32_t primary) {
    if (!version) return;
    for (Object& object : Object::Of(*version, version->info.version == primary, login_required)) {
      if (object.Matches(wanted)) found.push_back(std::move(object));
    }
  };

  const std::optional<std::string_view> id = Find(wanted, CKA_ID);
  if (const auto named = id ? id : Find(wanted, CKA_LABEL)) {
    if (!MayNameKey(*named)) return found;
    const std::string_view name = named->substr(0, named->find('/'));
    const std::optional<PublicKey> primary = Fetch(service, name);
    if (!primary) return found;
    const uint32_t number = primary->info.version;
    const bool is_primary = *named == name || *named == Concat(name, "/", number);
    add(is_primary ? primary : Fetch(service, *named), number);
    return found;
  }

  for (const KeyInfo& key : service.ListKeys()) {
    if (key.version == 0) continue;
    // The primary version comes first, for tools that take the first key.
    add(Fetch(service, Concat(key.name, "/", key.version)), key.version);
    for (const uint32_t version : key.enabled_versions) {
      if (version != key.version) add(Fetch(service, Concat(key.name, "/", version)), key.version);
    }
  }
  return found;
}

}  // namespace bireme::pkcs11
