// Byte strings and their text forms. The encoders and the decoder are for public data only.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bireme {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

inline ByteView AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}
inline std::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string ToHex(ByteView bytes);
// Takes either letter case.
std::optional<Bytes> FromHex(std::string_view hex);

std::string ToBase64(ByteView bytes);
// Without padding, as JOSE has it.
std::string ToBase64Url(ByteView bytes);

}  // namespace bireme
