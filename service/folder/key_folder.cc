#include "service/folder/key_folder.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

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
Result<Listing> List(const fs::path& folder) {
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

// Null unless the file is a marker.
std::vector<std::string> FolderVersion::* MarkersLike(const fs::path& path) {
  if (path.extension() == ".disabled") return &FolderVersion::disabled;
  if (path.extension() == ".enabled") return &FolderVersion::enabled;
  if (path.extension() == ".primary") return &FolderVersion::primary;
  return path.extension() == ".destroyed" ? &FolderVersion::destroyed : nullptr;
}

bool MakesAVersion(const fs::path& path) {
  return MarkersLike(path) != nullptr ||
         std::ranges::count(kKeyExtensions, path.extension().native()) > 0;
}

// Requires: MakesAVersion(path).
void Add(const fs::path& path, const Listing& listing, FolderVersion& version) {
  const auto beside = [&](const char* extension) -> std::optional<std::string> {
    const fs::path companion = fs::path(path).replace_extension(extension);
    return listing.files.contains(companion) ? std::optional(companion.native()) : std::nullopt;
  };
  if (const auto markers = MarkersLike(path)) {
    (version.*markers).push_back(path);
  } else {
    version.files.push_back(
        {.path = path, .password_file = beside(".password"), .certificates = beside(".crt")});
  }
}

}  // namespace

Result<KeyFolder> KeyFolder::Read(const std::string& path,
                                  const std::function<void(const std::string&)>& before_listing) {
  before_listing(path);
  BIREME_ASSIGN_OR_RETURN(const Listing top, List(path));
  KeyFolder folder;
  for (const fs::path& file : top.files) {
    if (MakesAVersion(file)) Add(file, top, folder.keys[file.stem()].versions[1]);
  }
  for (const fs::path& inner : top.folders) {
    if (inner.filename() == "lost+found") continue;  // A volume's, and only root's to list.
    before_listing(inner);
    const Result<Listing> listing = List(inner);
    if (!listing.ok()) {
      folder.keys[inner.filename()].listing = listing.status();
      continue;
    }
    for (const fs::path& file : listing->files) {
      if (!MakesAVersion(file)) continue;
      if (const std::optional<uint32_t> number = ParseVersion(file.stem().native())) {
        Add(file, *listing, folder.keys[inner.filename()].versions[*number]);
      } else {
        folder.misnamed.push_back(file);
      }
    }
  }
  return folder;
}

}  // namespace bireme
