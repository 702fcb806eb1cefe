// The built server, run for one test. A failure to set it up throws.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "service/base/file.h"

namespace bireme::test {

// Listens on a free loopback port, from its construction until it is killed by its destruction.
class ServerProcess {
 public:
  explicit ServerProcess(std::vector<std::string> arguments);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess();

  const std::string& address() const { return address_; }
  // It keeps its port, and answers nothing more.
  void Freeze() const;

 private:
  pid_t pid_ = 0;
  Descriptor output_;
  std::string address_;
};

}  // namespace bireme::test
