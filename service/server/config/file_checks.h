// Whether a server may rely on a file that it is told of.
#pragma once

#include <string>

#include "kernels/core/status.h"

namespace bireme {

enum class ServerPhase : bool { kStarting, kRunning };

// Whether it is a pipe or the like, which can be read only once.
bool IsStream(const std::string& path);

// Fails if every user can change the file or folder, or put another in its place.
Status CheckNotWorldWritable(const std::string& path);

// The same, and a pipe is good only at the start: later it would be empty, or would block. Other
// faults are left to whoever reads the file.
Status CheckUsable(const std::string& path, ServerPhase phase);

}  // namespace bireme
