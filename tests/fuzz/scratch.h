// The files of a target, in a folder that goes when the program ends.
#pragma once

#include <string>
#include <string_view>

namespace bireme::fuzz {

std::string ScratchPath(std::string_view name);

// Makes the file have this content, and returns its path.
std::string Put(std::string path, std::string_view content);
std::string ContentOf(const std::string& path);

}  // namespace bireme::fuzz
