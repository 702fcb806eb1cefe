// The other programs that stand behind `bireme`.
#pragma once

#include <string_view>

#include "kernels/core/status.h"

namespace bireme::cli {

// Replaces this process by the program of that name in its folder. `argv[0]` is overwritten.
Status Execute(std::string_view program, char** argv);

// Loading gRPC takes longer than signing with a key file. So the commands are linked twice: with it
// as bireme-remote, and without it as bireme. In the latter this starts the former, and in the
// former it does nothing. Call it before any input is read.
Status LoadGrpc(char** argv);

}  // namespace bireme::cli
