#include "clients/cli/agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace bireme::cli {
namespace {

// The replicas that give each answer to one question.
class Answers {
 public:
  void Add(const std::string& answer, const std::string& address) {
    addresses_[answer].push_back(address);
  }

  void NoteIfTheyDiffer(const std::string& subject, std::vector<std::string>& notes) const {
    if (addresses_.size() < 2) return;
    std::vector<std::string> parts;
    parts.reserve(addresses_.size());
    for (const auto& [answer, addresses] : addresses_) {
      parts.push_back(fmt::format("{} at {}", answer, fmt::join(addresses, ", ")));
    }
    notes.push_back(fmt::format("{} {}", subject, fmt::join(parts, ", but ")));
  }

 private:
  std::map<std::string, std::vector<std::string>> addresses_;
};

// By address, for the replicas that have the key.
using KeyByReplica = std::map<std::string, const client::KeyInfo*>;

void CompareVersion(const std::string& version_name, uint32_t number, const KeyByReplica& keys,
                    Agreement& agreement) {
  Answers fingerprints;
  Answers states;
  for (const auto& [address, key] : keys) {
    const auto version = std::ranges::find(key->versions, number, &client::KeyVersion::number);
    if (version == key->versions.end()) {
      states.Add("absent", address);
      continue;
    }
    states.Add(version->enabled ? "enabled" : "disabled", address);
    if (!version->fingerprint.empty()) fingerprints.Add(version->fingerprint, address);
  }
  fingerprints.NoteIfTheyDiffer(version_name + " is not one key: its fingerprint is",
                                agreement.conflicts);
  states.NoteIfTheyDiffer(version_name + " is", agreement.differences);
}

}  // namespace

Agreement Agreement::Of(const std::vector<ReplicaKeys>& replicas) {
  std::map<std::string, KeyByReplica> by_name;
  for (const auto& [address, keys] : replicas) {
    for (const client::KeyInfo& key : keys) by_name[key.name][address] = &key;
  }
  Agreement agreement;
  for (const auto& [name, keys] : by_name) {
    Answers presence;
    for (const ReplicaKeys& replica : replicas) {
      presence.Add(keys.contains(replica.address) ? "present" : "absent", replica.address);
    }
    presence.NoteIfTheyDiffer(name + " is", agreement.differences);
    Answers primaries;
    std::set<uint32_t> numbers;
    for (const auto& [address, key] : keys) {
      primaries.Add(key->version == 0 ? "none" : std::to_string(key->version), address);
      for (const client::KeyVersion& version : key->versions) numbers.insert(version.number);
    }
    primaries.NoteIfTheyDiffer("the primary version of " + name + " is", agreement.differences);
    for (const uint32_t number : numbers) {
      CompareVersion(fmt::format("{}/{}", name, number), number, keys, agreement);
    }
  }
  return agreement;
}

}  // namespace bireme::cli
