#include "service/server/config/file_watch.h"

#include <sys/stat.h>

#include <algorithm>

namespace bireme {
namespace {

uint64_t Nanoseconds(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

FileState::Stamp StampOf(const std::string& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0 || (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))) {
    return {};
  }
  return {file.st_dev, file.st_ino, static_cast<uint64_t>(file.st_size), Nanoseconds(file.st_mtim),
          Nanoseconds(file.st_ctim)};
}

}  // namespace

FileState FileWatch::Add(const std::string& path) {
  const auto [entry, is_new] = stamps_.try_emplace(path);
  if (is_new) entry->second = StampOf(path);
  return {.path = path, .stamp = entry->second};
}

bool FileWatch::Changed() const {
  return std::ranges::any_of(
      stamps_, [](const auto& entry) { return StampOf(entry.first) != entry.second; });
}

}  // namespace bireme
