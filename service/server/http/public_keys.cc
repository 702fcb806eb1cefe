#include "service/server/http/public_keys.h"

#include <ranges>
#include <set>

namespace bireme {
namespace {

Page KeySet(std::span<const ServedKey* const> keys) {
  std::string list;
  std::set<std::string_view> listed;  // A key may have several names.
  for (const ServedKey* served : keys) {
    for (const KeyVersion& version : std::views::reverse(served->versions)) {
      if (!version.enabled() || !listed.insert(AsText(version.key->public_key().n)).second)
        continue;
      list += (list.empty() ? "" : ",") + version.key->public_key().Format(PublicKeyFormat::kJwk);
    }
  }
  return {.type = "application/jwk-set+json", .body = "{\"keys\":[\n" + list + "]}\n"};
}

Page AllKeys(const Snapshot& snapshot) {
  std::vector<const ServedKey*> keys;
  for (const auto& [name, served] : snapshot.keys->all()) {
    if (snapshot.published.Allow(name, Right::kRead)) keys.push_back(&served);
  }
  return KeySet(keys);
}

}  // namespace

std::optional<Page> PublicKeyPage(const Snapshot& snapshot, std::string_view path) {
  constexpr std::string_view kFolder = "/keys/";
  if (path == "/.well-known/jwks.json") return AllKeys(snapshot);
  const size_t dot = path.rfind('.');
  if (!path.starts_with(kFolder) || dot == std::string_view::npos) return std::nullopt;
  const Result<KeyName> key = KeyName::Parse(path.substr(0, dot).substr(kFolder.size()));
  if (!key.ok() || !snapshot.published.Allow(key->name, Right::kRead)) return std::nullopt;
  const ServedKey* const served = snapshot.keys->Find(key->name);
  if (served == nullptr) return std::nullopt;

  const std::string_view extension = path.substr(dot);
  if (extension == ".jwks" && !key->version) return KeySet({&served, 1});
  const Result<const KeyVersion*> version = served->ChoosePublic(key->version);
  if (extension != ".pem" || !version.ok()) return std::nullopt;
  return Page{.type = "application/x-pem-file",
              .body = (*version)->public_part->key.Format(PublicKeyFormat::kPem)};
}

}  // namespace bireme
