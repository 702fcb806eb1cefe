// toml++ bounds the depth of nested values but not that of dotted names, and a deep one overflows
// the stack. This has no source file, so that the PKCS #11 module can use it too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

namespace bireme {

inline constexpr size_t kMaxTomlNameParts = 16;

// With its quotes. Requires: the text starts with a quote.
inline size_t TomlStringLength(std::string_view text) {
  const char mark = text.front();
  const bool triple = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view quotes = text.substr(0, triple ? 3 : 1);
  size_t at = quotes.size();
  while (at < text.size() && !text.substr(at).starts_with(quotes)) {
    at += mark == '"' && text[at] == '\\' ? 2 : 1;
  }
  // The content may end in quotes of its own.
  return std::min(triple ? text.find_first_not_of(mark, at) : at + 1, text.size());
}

// The line of the first name that has too many parts.
inline std::optional<size_t> LineOfDeepTomlName(std::string_view text) {
  size_t parts = 1;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n' || c == '=' || c == ',') parts = 1;
    if (c == '.' && ++parts > kMaxTomlNameParts) {
      return 1 + std::ranges::count(text.substr(0, at), '\n');
    }
    if (c == '#') {
      at = text.find('\n', at);
    } else {
      at += c == '"' || c == '\'' ? TomlStringLength(text.substr(at)) : 1;
    }
  }
  return std::nullopt;
}

}  // namespace bireme
