#include "tests/fuzz/canned_server.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "tests/fuzz/scratch.h"
#include "tests/fuzz/target.h"

namespace bireme::fuzz {

CannedServer::CannedServer()
    : path_(ScratchPath("socket")), listener_(socket(AF_UNIX, SOCK_STREAM, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Expect(listener_.valid() &&
             path_.copy(address.sun_path, sizeof address.sun_path - 1) == path_.size() &&
             bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
             listen(listener_.get(), SOMAXCONN) == 0,
         "the server listens");
  thread_ = std::thread([this] { Serve(); });
}

CannedServer::~CannedServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::string CannedServer::Saying(std::string bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_ = std::move(bytes);
  return "unix:" + path_;
}

void CannedServer::Serve() {
  while (true) {
    const Descriptor peer(accept(listener_.get(), nullptr, nullptr));
    if (!peer.valid() && errno == EINTR) continue;  // libFuzzer's alarm.
    if (!peer.valid()) return;
    {
      const std::scoped_lock lock(mutex_);
      send(peer.get(), bytes_.data(), bytes_.size(), MSG_NOSIGNAL);
    }
    shutdown(peer.get(), SHUT_WR);
    std::array<char, 4096> request;
    for (ssize_t size = 1; size > 0 || (size < 0 && errno == EINTR);) {
      size = recv(peer.get(), request.data(), request.size(), 0);
    }
  }
}

}  // namespace bireme::fuzz
