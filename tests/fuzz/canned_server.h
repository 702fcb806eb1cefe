// A server on a Unix socket of its own, which says the same bytes on every connection.
#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "service/base/file.h"

namespace bireme::fuzz {

class CannedServer {
 public:
  CannedServer();
  CannedServer(const CannedServer&) = delete;
  ~CannedServer();

  // Returns "unix:PATH".
  std::string Saying(std::string bytes);

 private:
  void Serve();

  std::string path_;
  Descriptor listener_;
  std::mutex mutex_;
  std::string bytes_;
  std::thread thread_;
};

}  // namespace bireme::fuzz
