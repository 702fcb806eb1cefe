#include "service/base/thread_starts.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <exception>
#include <system_error>

namespace bireme {
namespace {

std::atomic<bool> exit_on_failure = false;

// As if std::thread had failed, so that ExitWhenExhausted gives its advice.
[[noreturn]] void EndForLackOfThreads() {
  try {
    throw std::system_error(EAGAIN, std::generic_category());
  } catch (const std::system_error&) {
    std::terminate();
  }
}

}  // namespace

void ExitWhenAThreadCannotStart() { exit_on_failure = true; }

}  // namespace bireme

// The dynamic linker prefers a program's own definition, so every library's call comes here.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" __attribute__((visibility("default"))) int pthread_create(
    pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
    void* argument) noexcept {
  static const auto kNext =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  const int error = kNext(thread, attributes, start, argument);
  if (error == EAGAIN && bireme::exit_on_failure) bireme::EndForLackOfThreads();
  return error;
}
