// What the preloaded libraries share.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

// The function that one of this name stands in front of.
#define BIREME_REAL(name) (reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)))

namespace bireme::test {

inline std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace bireme::test
