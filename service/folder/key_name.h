// How keys and their versions are named.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernels/core/status.h"

namespace bireme {

inline constexpr size_t kMaxNameBytes = 128;

// Whether the name is fit for messages and logs. A caller's name has the same form.
bool IsName(std::string_view name);
Status KeyNameError();

// A decimal number from 1 to 999,999,999, without leading zeros.
std::optional<uint32_t> ParseVersion(std::string_view text);

// NAME or NAME/VERSION. It points into the text from which it was read.
struct KeyName {
  static Result<KeyName> Parse(std::string_view text);

  std::string_view name;
  std::optional<uint32_t> version;
};

}  // namespace bireme
