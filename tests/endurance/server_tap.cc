// Preloaded into a server, to plant faults: each connection costs it a descriptor and some memory
// for good, and one call is in the audit log twice.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <tuple>

#include "tests/endurance/tap.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int accept4(int listener, sockaddr* peer, socklen_t* size, int flags) {
  constexpr size_t kLostBytes = size_t{4} << 20;
  const int connection = BIREME_REAL(accept4)(listener, peer, size, flags);
  if (connection >= 0) {
    open("/dev/null", O_RDONLY | O_CLOEXEC);
    std::ignore = mmap(nullptr, kLostBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  }
  return connection;
}

ssize_t write(int file, const void* data, size_t size) {
  static auto* const real = BIREME_REAL(write);
  static std::atomic<bool> repeated = false;
  const std::string_view text(static_cast<const char*>(data), size);
  if (text.find(R"("caller":"steady")") != std::string_view::npos && !repeated.exchange(true)) {
    real(file, data, size);
  }
  return real(file, data, size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
