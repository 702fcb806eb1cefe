// Files that appear whole or not at all.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "service/base/file.h"

namespace bireme {

// A new name in the folder of `path`. It starts with a dot, so that readers of the folder skip it.
Result<std::string> HiddenNameBeside(const std::string& path);

// Makes a change to the folder of `path` outlast a crash.
Status SyncFolderOf(const std::string& path);

// Writes a hidden file, which is made with `mode`, and renames it to `path`. A failure leaves no
// file behind. `prepare` gets the descriptor before any byte is written; if it fails, errno says
// why.
Status PlaceFile(const std::string& path, ByteView bytes, mode_t mode, IfExists if_exists,
                 const std::function<bool(int)>& prepare = nullptr);

}  // namespace bireme
