#include "service/folder/folder_editor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "service/base/place_file.h"
#include "service/folder/key_name.h"

namespace bireme {
namespace {

namespace fs = std::filesystem;

std::optional<uint32_t> HighestEnabled(const FolderKey& key, uint32_t other_than = 0) {
  std::optional<uint32_t> highest;
  for (const auto& [number, version] : key.versions) {
    if (number != other_than && StateOf(version) == VersionState::kEnabled) highest = number;
  }
  return highest;
}

// In the order of their versions. More than one is a mistake.
std::vector<std::string> PrimaryMarkers(const FolderKey& key) {
  std::vector<std::string> markers;
  for (const auto& [number, version] : key.versions) {
    markers.insert(markers.end(), version.primary.begin(), version.primary.end());
  }
  return markers;
}

// Its key files, each after its companions, which only the key file leads to.
std::vector<std::string> KeyFilesOf(const FolderVersion& version) {
  std::vector<std::string> paths;
  for (const FolderVersion::KeyFile& file : version.files) {
    if (file.password_file) paths.push_back(*file.password_file);
    if (file.certificates) paths.push_back(*file.certificates);
    paths.push_back(file.path);
  }
  return paths;
}

Status Move(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return SystemError("rename", from);
  return SyncFolderOf(to);
}

Status Remove(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return SystemError("remove", path);
    BIREME_RETURN_IF_ERROR(SyncFolderOf(path));
  }
  return {};
}

// Whether root has given it to a group to read, as to a server's. A group that may write what all
// may read is one of colleagues.
bool IsForGroup(const struct stat& status) {
  const bool shared = (status.st_mode & S_IWGRP) != 0 && (status.st_mode & S_IROTH) != 0;
  return status.st_uid == 0 && status.st_gid != 0 && (status.st_mode & S_IRGRP) != 0 && !shared;
}

// Or the folder's owner could have root write and remove files anywhere.
Status CheckNoForeignLink(const fs::path& folder) {
  struct stat link = {};
  if (geteuid() != 0 || lstat(folder.c_str(), &link) != 0 || !S_ISLNK(link.st_mode) ||
      link.st_uid == 0) {
    return {};
  }
  return PermissionDeniedError(folder.native(), " is a link that user ", link.st_uid,
                               " made, which root does not follow; run the command as that user");
}

}  // namespace

VersionState StateOf(const FolderVersion& version) {
  if (!version.destroyed.empty()) return VersionState::kDestroyed;
  if (!version.disabled.empty()) return VersionState::kDisabled;
  return version.files.empty() ? VersionState::kMissing : VersionState::kEnabled;
}

std::optional<uint32_t> PrimaryOf(const FolderKey& key) {
  std::optional<uint32_t> marked;
  for (const auto& [number, version] : key.versions) {
    if (!version.primary.empty()) marked = number;
  }
  return marked ? marked : HighestEnabled(key);
}

Status CheckFolderKeyName(std::string_view name) {
  if (IsName(name) && !name.starts_with('.') && name != "lost+found") return {};
  return InvalidArgumentError("a key's name is 1 to ", kMaxNameBytes,
                              " printable ASCII characters other than /; it does not start with a "
                              "dot, and is not lost+found");
}

Result<FolderEditor> FolderEditor::Open(const std::string& path) {
  FolderEditor editor;
  editor.path_ = path;
  editor.lock_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const int fd = editor.lock_.get();
  if (fd < 0) return SystemError("open the folder", path);
  if (flock(fd, LOCK_EX) != 0 || fstat(fd, &editor.status_) != 0) return SystemError("lock", path);
  BIREME_ASSIGN_OR_RETURN(editor.contents_, KeyFolder::Read(path, [](const std::string&) {}));
  return editor;
}

Result<const FolderKey*> FolderEditor::Find(const std::string& name) const {
  const auto key = contents_.keys.find(name);
  if (key == contents_.keys.end()) {
    return NotFoundError(path_.native(), " has no key \"", name,
                         "\"; `bireme key list` shows its keys, and `bireme key create` makes one");
  }
  BIREME_RETURN_IF_ERROR(key->second.listing);
  return &key->second;
}

Result<const FolderVersion*> FolderEditor::Find(const std::string& name, uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderKey* const key, Find(name));
  BIREME_RETURN_IF_ERROR(CheckNoForeignLink(path_ / name));
  const auto version = key->versions.find(number);
  if (version != key->versions.end()) return &version->second;
  return NotFoundError("key \"", name, "\" has no version ", number,
                       "; `bireme key list` shows its versions");
}

Result<const FolderVersion*> FolderEditor::FindUsable(const std::string& name,
                                                      uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderVersion* const version, Find(name, number));
  if (StateOf(*version) == VersionState::kDestroyed) {
    return FailedPreconditionError(name, "/", number,
                                   " has been destroyed; `bireme key rotate` adds a version");
  }
  if (!version->files.empty()) return version;
  return FailedPreconditionError(name, "/", number, " has no key file; restore it from a backup");
}

Result<uint32_t> FolderEditor::Add(const std::string& name, const NewVersion& version) const {
  BIREME_RETURN_IF_ERROR(CheckFolderKeyName(name));
  BIREME_RETURN_IF_ERROR(CheckNoForeignLink(path_ / name));
  uint32_t number = 1;
  bool takes_the_marker = false;
  if (contents_.keys.contains(name)) {
    BIREME_ASSIGN_OR_RETURN(const FolderKey* const key, Find(name));
    number = key->versions.rbegin()->first + 1;
    if (!ParseVersion(std::to_string(number))) {
      return FailedPreconditionError("key \"", name, "\" has used its last number; use a new name");
    }
    takes_the_marker = !HighestEnabled(*key) && !PrimaryMarkers(*key).empty();
    BIREME_RETURN_IF_ERROR(HoldPrimary(name));
  }
  if (version.password_file) {
    BIREME_RETURN_IF_ERROR(Write(name, number, ".password", *version.password_file));
  }
  BIREME_RETURN_IF_ERROR(Write(name, number, version.extension, version.file, IfExists::kRefuse));
  if (takes_the_marker) BIREME_RETURN_IF_ERROR(MarkPrimary(name, number));
  return number;
}

Status FolderEditor::Promote(const std::string& name, uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderVersion* const version, FindUsable(name, number));
  if (StateOf(*version) == VersionState::kEnabled) return MarkPrimary(name, number);
  return FailedPreconditionError(name, "/", number, " is disabled; `bireme key enable` it first");
}

Status FolderEditor::Disable(const std::string& name, uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderVersion* const version, Find(name, number));
  const VersionState state = StateOf(*version);
  if (state == VersionState::kDisabled || state == VersionState::kDestroyed) return {};
  const FolderKey& key = contents_.keys.at(name);
  if (const auto other = HighestEnabled(key, number); other && PrimaryOf(key) == number) {
    return FailedPreconditionError(name, "/", number,
                                   " is the primary version; first `bireme key promote` another, "
                                   "such as ",
                                   name, "/", *other);
  }
  return SwitchMarkers(name, number, version->enabled, ".disabled");
}

Status FolderEditor::Enable(const std::string& name, uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderVersion* const version, FindUsable(name, number));
  const FolderKey& key = contents_.keys.at(name);
  if (key.versions.size() > 1) {
    BIREME_RETURN_IF_ERROR(HighestEnabled(key) ? HoldPrimary(name) : MarkPrimary(name, number));
  }
  // If the marker was removed by hand, a running server still waits for this one.
  if (version->disabled.empty() && !version->enabled.empty()) return {};
  return SwitchMarkers(name, number, version->disabled, ".enabled");
}

Status FolderEditor::CheckDestroyable(const std::string& name, uint32_t number) const {
  BIREME_ASSIGN_OR_RETURN(const FolderVersion* const version, Find(name, number));
  if (version->disabled.empty() && version->destroyed.empty()) {
    return FailedPreconditionError(
        "only a disabled version can be destroyed; `bireme key disable` ", name, "/", number,
        " first, and see that nothing needs it");
  }
  std::error_code absent;
  std::vector<fs::path> removed;
  for (const fs::path path : KeyFilesOf(*version)) {
    removed.push_back(fs::weakly_canonical(path.parent_path(), absent) / path.filename());
  }
  for (const auto& [other_name, key] : contents_.keys) {
    for (const auto& [other_number, other] : key.versions) {
      if (&other == version) continue;
      for (const std::string& path : KeyFilesOf(other)) {
        if (std::ranges::count(removed, fs::weakly_canonical(path, absent)) == 0) continue;
        return FailedPreconditionError(path, " is a link to a file of ", name, "/", number,
                                       "; remove the link, or put a copy in its place");
      }
    }
  }
  return {};
}

Status FolderEditor::Destroy(const std::string& name, uint32_t number,
                             std::string_view public_pem) const {
  BIREME_RETURN_IF_ERROR(CheckDestroyable(name, number));
  const FolderVersion& version = contents_.keys.at(name).versions.at(number);
  if (version.destroyed.empty()) {
    BIREME_RETURN_IF_ERROR(Write(name, number, ".destroyed", AsBytes(public_pem)));
  }
  for (const auto& paths :
       {KeyFilesOf(version), version.primary, version.enabled, version.disabled}) {
    BIREME_RETURN_IF_ERROR(Remove(paths));
  }
  return {};
}

// Only root can give a file away, and only a member can give it to a group.
bool FolderEditor::Access::Apply(int fd) const {
  const bool owned = fchown(fd, geteuid() == 0 ? owner : geteuid(), group) == 0;
  if (!owned && geteuid() == 0) return false;
  return fchmod(fd, owned ? mode : mode & ~S_IRWXG) == 0;
}

// As the folder, unless that is root's alone. The key's own files then show who the server is.
FolderEditor::Access FolderEditor::AccessFor(const std::string& name) const {
  struct stat model = status_;
  const auto key = contents_.keys.find(name);
  if (model.st_uid == 0 && !IsForGroup(model) && key != contents_.keys.end()) {
    for (const auto& [number, version] : key->second.versions) {
      struct stat file = {};
      if (!version.files.empty() && stat(version.files[0].path.c_str(), &file) == 0) model = file;
    }
  }
  return {.owner = model.st_uid, .group = model.st_gid, .mode = IsForGroup(model) ? 0640U : 0600U};
}

Result<std::string> FolderEditor::PathFor(const std::string& name, uint32_t number,
                                          std::string_view extension) const {
  const fs::path folder = path_ / name;
  if (std::error_code unknown; !fs::is_directory(folder, unknown)) {
    // Hidden until it has its owner, so that a server never finds a folder that it cannot list.
    BIREME_ASSIGN_OR_RETURN(const std::string hidden, HiddenNameBeside(folder));
    if (mkdir(hidden.c_str(), 0700) != 0) return SystemError("create", folder.native());
    const Descriptor made(open(hidden.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const Access as_parent{
        .owner = status_.st_uid, .group = status_.st_gid, .mode = status_.st_mode & 02775};
    if (!as_parent.Apply(made.get()) || std::rename(hidden.c_str(), folder.c_str()) != 0) {
      const Status failure = SystemError("create", folder.native());
      rmdir(hidden.c_str());
      return failure;
    }
    BIREME_RETURN_IF_ERROR(SyncFolderOf(folder));
  }
  return (folder / Concat(number, extension)).native();
}

Status FolderEditor::Write(const std::string& name, uint32_t number, std::string_view extension,
                           ByteView content, IfExists if_exists) const {
  BIREME_ASSIGN_OR_RETURN(const std::string path, PathFor(name, number, extension));
  const Access access = AccessFor(name);
  return PlaceFile(path, content, 0600, if_exists, [&](int fd) { return access.Apply(fd); });
}

Status FolderEditor::MarkPrimary(const std::string& name, uint32_t number) const {
  std::vector<std::string> markers = PrimaryMarkers(contents_.keys.at(name));
  if (markers.empty()) return Write(name, number, ".primary");
  const std::string last = markers.back();
  markers.pop_back();
  BIREME_RETURN_IF_ERROR(Remove(markers));
  BIREME_ASSIGN_OR_RETURN(const std::string path, PathFor(name, number, ".primary"));
  return Move(last, path);
}

Status FolderEditor::HoldPrimary(const std::string& name) const {
  const FolderKey& key = contents_.keys.at(name);
  const std::optional<uint32_t> highest = HighestEnabled(key);
  return highest && PrimaryMarkers(key).empty() ? MarkPrimary(name, *highest) : Status();
}

Status FolderEditor::SwitchMarkers(const std::string& name, uint32_t number,
                                   const std::vector<std::string>& markers,
                                   std::string_view extension) const {
  if (markers.empty()) return Write(name, number, extension);
  for (const std::string& marker : markers) {
    BIREME_RETURN_IF_ERROR(Move(marker, fs::path(marker).replace_extension(extension)));
  }
  return {};
}

}  // namespace bireme
