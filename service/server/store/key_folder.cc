#include "service/server/store/key_folder.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "service/folder/key_name.h"

namespace bireme {
namespace {

namespace fs = std::filesystem;

constexpr std::array kKeyExtensions = {".pem", ".der", ".key", ".p12", ".pfx", ".jwk"};

struct Listing {
  std::set<fs::path> files;
  std::set<fs::path> folders;
};

// Leaves out what is hidden: editors, rsync and Kubernetes keep unfinished files so.
Result<Listing> List(const fs::path& folder, FileWatch& watch) {
  watch.Add(folder);
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with('.')) continue;
    std::error_code broken_link;
    (entry->is_directory(broken_link) ? listing.folders : listing.files).insert(entry->path());
  }
  if (error) return NotFoundError("cannot list ", folder.native(), ": ", error.message());
  return listing;
}

bool IsKeyFile(const fs::path& path) {
  return std::ranges::count(kKeyExtensions, path.extension().native()) > 0;
}

// The key file, and those beside it that have its stem.
VersionSettings WithCompanions(const fs::path& path, const Listing& listing) {
  const auto beside = [&](const char* extension) -> std::optional<std::string> {
    const fs::path companion = fs::path(path).replace_extension(extension);
    return listing.files.contains(companion) ? std::optional(companion.native()) : std::nullopt;
  };
  return {.file = path, .password_file = beside(".password"), .certificates = beside(".crt")};
}

// What the folders hold.
struct Contents {
  // A marker goes by name and number, in whichever of its two places version 1 is.
  void Add(const fs::path& path, const std::string& name, uint32_t number, const Listing& listing) {
    if (path.extension() == ".disabled") markers.emplace(std::pair(name, number), path);
    if (!IsKeyFile(path)) return;
    found.push_back({.name = name, .number = number, .settings = WithCompanions(path, listing)});
  }

  void AddKeyFolder(const fs::path& folder, const Listing& listing) {
    for (const fs::path& path : listing.files) {
      if (const std::optional<uint32_t> number = ParseVersion(path.stem().native())) {
        Add(path, folder.filename(), *number, listing);
      } else if (IsKeyFile(path) || path.extension() == ".disabled") {
        LogWarning(path.native() + " is ignored; name it by its version's number, as in 2" +
                   path.extension().native());
      }
    }
  }

  void ApplyMarkers() {
    auto unused = markers;
    for (FoundVersion& version : found) {
      version.settings.disabled |= markers.contains({version.name, version.number});
      unused.erase({version.name, version.number});
    }
    for (const auto& [version, path] : unused) {
      LogWarning(path.native() + " disables nothing, since the folder has no such version");
    }
  }

  std::vector<FoundVersion> found;
  std::map<std::pair<std::string, uint32_t>, fs::path> markers;
};

}  // namespace

std::vector<FoundVersion> ScanKeyFolder(const std::string& folder,
                                        const std::vector<FoundVersion>& before, FileWatch& watch,
                                        std::vector<Status>& problems) {
  const Result<Listing> top = List(folder, watch);
  if (!top.ok()) {
    problems.push_back(top.status());
    return before;
  }
  Contents contents;
  for (const fs::path& path : top->files) contents.Add(path, path.stem(), 1, *top);
  for (const fs::path& key_folder : top->folders) {
    if (key_folder.filename() == "lost+found") continue;  // A volume's, and only root's to list.
    if (const Result<Listing> inner = List(key_folder, watch); inner.ok()) {
      contents.AddKeyFolder(key_folder, *inner);
    } else {
      problems.push_back(inner.status());
      std::ranges::copy_if(
          before, std::back_inserter(contents.found), [&](const FoundVersion& version) {
            return fs::path(version.settings.file.value_or("")).parent_path() == key_folder;
          });
    }
  }
  contents.ApplyMarkers();
  return std::move(contents.found);
}

}  // namespace bireme
