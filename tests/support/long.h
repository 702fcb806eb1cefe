// The same tests have a quick form, and a long one for tests/long.sh.
#pragma once

#include <cstddef>
#include <cstdlib>

namespace bireme::test {

inline size_t QuickOrLong(size_t quick, size_t in_full) {
  return std::getenv("BIREME_LONG") != nullptr ? in_full : quick;
}

}  // namespace bireme::test
