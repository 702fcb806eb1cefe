// The limit that control groups put on a process's CPU time: a container's CPU limit, or systemd's
// CPUQuota. A process with more busy threads than that is stopped for the rest of each period.
#pragma once

#include <filesystem>
#include <optional>

namespace bireme {

// In cores: the lowest quota of this process's group and of those above it, in cgroup v1 or v2.
// Empty if there is none, or it cannot be read. `root` is where proc/ and the mounts are found.
std::optional<double> CpuQuota(const std::filesystem::path& root = "/");

}  // namespace bireme
