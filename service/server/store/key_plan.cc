#include "service/server/store/key_plan.h"

#include <filesystem>
#include <utility>

#include "service/folder/key_name.h"
#include "service/keys/key_file.h"
#include "service/server/limits.h"

namespace bireme {
namespace {

class Planner {
 public:
  Planner(KeyTable configured, std::vector<Status>& problems)
      : keys_(std::move(configured)), problems_(problems) {}

  void AddArgument(const std::string& argument) {
    const NamedKeyFile named = NamedKeyFile::Parse(argument);
    const Result<KeyName> name = KeyName::Parse(named.name);
    Add(name.ok() ? std::string(name->name) : "", name.ok() ? name->version.value_or(1) : 1,
        {.file = named.path});
  }

  KeyTable Finish() && {
    for (auto& [name, key] : keys_) DropWhatHasNoFile(name, key);
    std::erase_if(keys_, [](const auto& entry) { return entry.second.versions.empty(); });
    return std::move(keys_);
  }

  // What the configuration says of the version comes first.
  void Add(const std::string& name, uint32_t number, const VersionSettings& found) {
    const std::string path = found.file.value_or("");
    if (!IsName(name)) {
      problems_.push_back(About(path, KeyNameError()));
      return;
    }
    VersionSettings& version = keys_[name].versions[number];
    version.disabled |= found.disabled;
    if (std::error_code unknown; version.file && version.named_in_configuration &&
                                 std::filesystem::equivalent(*version.file, path, unknown)) {
      version.named_in_configuration = false;  // One file, which the folder holds as well.
    } else if (version.file) {
      version.contested = true;
      problems_.push_back(AlreadyExistsError(path, ": two keys are named \"", name, "\", version ",
                                             number, ", this and ", *version.file,
                                             "; rename one, or make it another version"));
      return;
    }
    version.file = path;
    if (!version.password_file) version.password_file = found.password_file;
    if (!version.certificates) version.certificates = found.certificates;
  }

 private:
  void DropWhatHasNoFile(const std::string& name, KeySettings& key) {
    const auto report = [&](const auto&... parts) {
      problems_.push_back(NotFoundError(key.origin, " names key \"", name, "\"", parts...));
    };
    if (key.versions.empty()) report(", but no key has that name");
    std::erase_if(key.versions, [&](const auto& entry) {
      const bool missing = !entry.second.file && !entry.second.disabled && !key.disabled;
      if (missing) report(", version ", entry.first, ", which has no file; give it one");
      return missing;
    });
    if (key.versions.size() > kMaxVersions) {
      problems_.push_back(InvalidArgumentError("key \"", name, "\" has over ", kMaxVersions,
                                               " versions; remove the oldest"));
      while (key.versions.size() > kMaxVersions) key.versions.erase(std::prev(key.versions.end()));
    }
  }

  KeyTable keys_;
  std::vector<Status>& problems_;
};

}  // namespace

KeyTable PlanKeys(const Config& config, std::span<const FoundVersion> in_folder,
                  std::vector<Status>& problems) {
  Planner planner(config.keys, problems);
  for (const std::string& argument : config.key_files) planner.AddArgument(argument);
  for (const FoundVersion& found : in_folder) planner.Add(found.name, found.number, found.settings);
  return std::move(planner).Finish();
}

}  // namespace bireme
