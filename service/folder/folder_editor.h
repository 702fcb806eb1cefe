// Changes a folder of keys, as docs/key-folder.md describes. A server may read the folder at any
// moment, so each change takes effect with one rename.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "service/base/file.h"
#include "service/folder/key_folder.h"

namespace bireme {

enum class VersionState : uint8_t { kEnabled, kDisabled, kDestroyed, kMissing };
VersionState StateOf(const FolderVersion& version);

// The version that is marked so, or else the highest enabled one.
std::optional<uint32_t> PrimaryOf(const FolderKey& key);

// Fails unless a key can have a folder of this name.
Status CheckFolderKeyName(std::string_view name);

struct NewVersion {
  ByteView file;
  std::string_view extension;
  std::optional<ByteView> password_file;  // The content of one to write beside it.
};

// Holds the folder's lock. It is good for one change, since it does not read the folder again.
class FolderEditor {
 public:
  // Waits for any other editor.
  static Result<FolderEditor> Open(const std::string& path);

  // For a reader, which then changes nothing.
  void Unlock() { lock_ = Descriptor(); }

  const KeyFolder& contents() const { return contents_; }
  Result<const FolderKey*> Find(const std::string& name) const;
  Result<const FolderVersion*> Find(const std::string& name, uint32_t number) const;

  // Returns its number. It is primary only if no other version is enabled.
  Result<uint32_t> Add(const std::string& name, const NewVersion& version) const;
  Status Promote(const std::string& name, uint32_t number) const;
  Status Disable(const std::string& name, uint32_t number) const;
  Status Enable(const std::string& name, uint32_t number) const;
  Status CheckDestroyable(const std::string& name, uint32_t number) const;
  // Also finishes one that was interrupted. `public_pem` may be empty.
  Status Destroy(const std::string& name, uint32_t number, std::string_view public_pem) const;

 private:
  // Who gets a key's new files.
  struct Access {
    bool Apply(int fd) const;

    uid_t owner;
    gid_t group;
    mode_t mode;
  };

  FolderEditor() = default;

  // Fails unless the version has its key file, and has not been destroyed.
  Result<const FolderVersion*> FindUsable(const std::string& name, uint32_t number) const;
  Access AccessFor(const std::string& name) const;
  // Makes the key's own folder if need be.
  Result<std::string> PathFor(const std::string& name, uint32_t number,
                              std::string_view extension) const;
  Status Write(const std::string& name, uint32_t number, std::string_view extension,
               ByteView content = {}, IfExists if_exists = IfExists::kReplace) const;
  Status MarkPrimary(const std::string& name, uint32_t number) const;
  // Keeps the primary version as it is when another is about to be enabled.
  Status HoldPrimary(const std::string& name) const;
  Status SwitchMarkers(const std::string& name, uint32_t number,
                       const std::vector<std::string>& markers, std::string_view extension) const;

  std::filesystem::path path_;
  Descriptor lock_;
  struct stat status_ = {};
  KeyFolder contents_;
};

}  // namespace bireme
