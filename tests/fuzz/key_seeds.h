// Short keys in every form that is read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bireme::fuzz {

inline constexpr std::string_view kPassphrase = "seed";

// From here on libcrypto's generator has a fixed seed, so the keys are the same on every run.
std::vector<std::string> KeysInEveryForm();

}  // namespace bireme::fuzz
