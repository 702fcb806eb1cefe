// What each parser's target defines. libfuzzer.cc drives it in tests/fuzz.sh, and mutations.cc in
// the ordinary build.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bireme::fuzz {

// Inputs that the parser accepts. They are the same on every run.
std::vector<std::string> Seeds();

// Parses the input, and throws if a property fails. Returns whether the parser accepted it.
bool Try(std::string_view input);

inline void Expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("this does not hold: ") + property);
}

// Takes the next choice off the front of an input.
inline size_t TakeByte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

}  // namespace bireme::fuzz
