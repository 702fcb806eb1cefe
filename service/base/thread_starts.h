// Notices a thread that fails to start in any library. gRPC would go on without it, and hang.
#pragma once

namespace bireme {

// From here on, a thread that cannot be started ends the program with an error and exit status 1.
// Requires: ExitWhenExhausted has been called.
void ExitWhenAThreadCannotStart();

}  // namespace bireme
