// Facts and settings of the running process.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace bireme {

// Turns core dumps off, keeps the same user's other processes out of this one's memory, and makes
// libcrypto wipe all that it frees, since its key parsers do not. Call it before any other use of
// libcrypto.
void ProtectSecretsInProcess();

// From here on, a thread that cannot get memory or start another ends the program with an error and
// exit status 1. Any other uncaught exception aborts, without its text, which may quote a secret.
void ExitWhenExhausted();

// The cores that this process may run on, or its CPU quota rounded up if that is less.
size_t UsableCores();

// User and system time of all threads.
double ProcessCpuSeconds();
// That of the calling thread.
double ThreadCpuSeconds();

// Such as "AMD EPYC 7B13", or "unknown CPU".
std::string CpuName();

// What NVIDIA's kernel driver reports, whether or not this build can use it.
std::vector<std::string> NvidiaGpuModels();

}  // namespace bireme
