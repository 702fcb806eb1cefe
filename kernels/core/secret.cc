#include "kernels/core/secret.h"

#include <array>
#include <cstring>

#ifdef BIREME_VALGRIND
#include <valgrind/memcheck.h>
#endif

namespace bireme {

Word Declassify(Word value) {
#ifdef BIREME_VALGRIND
  VALGRIND_MAKE_MEM_DEFINED(&value, sizeof value);
#endif
  return value;
}

bool Declassify(Choice choice) { return Declassify(choice.mask()) != 0; }

void Wipe(void* data, size_t size) {
  if (size == 0) return;
  std::memset(data, 0, size);
  asm volatile("" : : "r"(data) : "memory");
}

[[gnu::noinline]] void WipeStack() {
  // The deepest frame is a Montgomery product of 8192 bits on eight lanes, at 31 KiB.
  std::array<std::byte, size_t{48} << 10> below;
  Wipe(below.data(), below.size());
}

}  // namespace bireme
