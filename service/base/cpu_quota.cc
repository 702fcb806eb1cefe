#include "service/base/cpu_quota.h"

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace bireme {
namespace {

namespace fs = std::filesystem;

enum class Version : uint8_t { k1, k2 };

bool ListsCpu(const std::string& names) {
  return (',' + names + ',').find(",cpu,") != std::string::npos;
}

// Each line is NUMBER:CONTROLLERS:GROUP. That of v2 has no controllers.
std::optional<fs::path> OwnGroup(const fs::path& root, Version version) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (version == Version::k1 ? ListsCpu(controllers) : controllers.empty()) return group;
  }
  return std::nullopt;
}

// mountinfo writes a space or a backslash as \ooo. systemd has backslashes in its groups' names.
std::string Unescape(std::string text) {
  for (size_t i = 0; i + 3 < text.size(); ++i) {
    if (text[i] != '\\') continue;
    const int code = 64 * (text[i + 1] - '0') + 8 * (text[i + 2] - '0') + (text[i + 3] - '0');
    text.replace(i, 4, 1, static_cast<char>(code));
  }
  return text;
}

struct Mount {
  Version version;
  fs::path top;  // The group that its folder shows. In a container, that may be the container's.
  fs::path folder;
};

// Each line is ID PARENT DEVICE TOP FOLDER OPTIONS... - TYPE SOURCE CONTROLLERS.
std::vector<Mount> CpuMounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const bool v1 = line.find(" - cgroup ") != std::string::npos;
    const bool v2 = line.find(" - cgroup2 ") != std::string::npos;
    if (!v2 && !(v1 && ListsCpu(line.substr(line.rfind(' ') + 1)))) continue;
    std::string skipped;
    std::string top;
    std::string folder;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    mounts.push_back({.version = v2 ? Version::k2 : Version::k1,
                      .top = Unescape(top),
                      .folder = root / fs::path(Unescape(folder)).relative_path()});
  }
  return mounts;
}

// With no limit, the quota is -1 in v1 and "max" in v2.
std::optional<double> QuotaIn(const fs::path& folder, Version version) {
  double quota = 0;
  double period = 0;
  if (version == Version::k2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> CpuQuota(const fs::path& root) {
  std::optional<double> lowest;
  for (const Mount& mount : CpuMounts(root)) {
    const std::optional<fs::path> group = OwnGroup(root, mount.version);
    if (!group) continue;
    fs::path below_top = group->lexically_relative(mount.top);
    if (below_top.empty() || *below_top.begin() == "..") continue;
    for (;; below_top = below_top.parent_path()) {
      const std::optional<double> quota = QuotaIn(mount.folder / below_top, mount.version);
      if (quota && (!lowest || *quota < *lowest)) lowest = quota;
      if (below_top.empty()) break;
    }
  }
  return lowest;
}

}  // namespace bireme
