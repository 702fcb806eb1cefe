#include "kernels/core/secret.h"

#include <cstring>

#ifdef BIREME_VALGRIND
#include <valgrind/memcheck.h>
#endif

namespace bireme {
namespace {

thread_local SecretObserver* secret_observer = nullptr;

}  // namespace

SecretObserver* SecretObserver::Current() { return secret_observer; }
SecretObserver::SecretObserver() { secret_observer = this; }
SecretObserver::~SecretObserver() { secret_observer = nullptr; }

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

[[gnu::noinline]] void WipeStack(size_t bytes) { Wipe(__builtin_alloca(bytes), bytes); }

}  // namespace bireme
