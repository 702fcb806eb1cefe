#include "service/folder/key_name.h"

#include <algorithm>
#include <charconv>

namespace bireme {

bool IsName(std::string_view name) {
  const auto fit = [](char c) { return c >= ' ' && c <= '~' && c != '/'; };
  return !name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, fit);
}

Status KeyNameError() {
  return InvalidArgumentError("a key's name is 1 to ", kMaxNameBytes,
                              " printable ASCII characters other than /, and a version follows "
                              "it as in web/2");
}

std::optional<uint32_t> ParseVersion(std::string_view text) {
  if (text.size() > 9 || text.starts_with('0')) return std::nullopt;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Result<KeyName> KeyName::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  KeyName parsed{.name = text.substr(0, slash)};
  if (!IsName(parsed.name)) return KeyNameError();
  if (slash == std::string_view::npos) return parsed;
  parsed.version = ParseVersion(text.substr(slash + 1));
  if (!parsed.version) return KeyNameError();
  return parsed;
}

}  // namespace bireme
