// Opens the versions in a folder of keys.
#pragma once

#include <optional>
#include <string>

#include "service/folder/key_folder.h"
#include "service/keys/key_file.h"

namespace bireme::cli {

// Fails where PassphraseFrom would ask on the terminal.
PassphraseSource PassphraseWithoutPrompt(const std::optional<std::string>& password_file);

struct StoredKey {
  // The key's own password file comes before `otherwise`. Weak keys are read too.
  static StoredKey Open(const FolderVersion::KeyFile& file, const PassphraseSource& otherwise);

  Result<PrivateKey> key;
  bool encrypted = false;
  std::optional<SecretBytes> passphrase;  // If one was needed, and could be had.
};

// From its key file, or from what was kept when it was destroyed.
Result<PublicKey> PublicKeyOf(const FolderVersion& version, const PassphraseSource& passphrase);

}  // namespace bireme::cli
