// From the `server` setting to the addresses of its replicas.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace bireme::pkcs11 {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

struct Endpoint {
  // Whether what is sent there stays on this machine.
  bool IsLocal() const;

  std::string name;     // The entry that led here, as it was written.
  std::string host;     // What its certificate must name, unless `server_name` is set.
  std::string address;  // The bytes of a sockaddr.
};

// Thread-safe.
class Directory {
 public:
  // `servers` is unix:PATH, or HOST:PORT entries with commas between.
  explicit Directory(const std::string& servers);

  // Never empty. A name that cannot be found keeps the addresses that it last had.
  std::shared_ptr<const std::vector<Endpoint>> Current();
  // Makes the next call look the names up again, unless that has just been slow.
  void Expire();

 private:
  struct Entry {
    std::string name;
    std::string host;
    std::string port;  // Empty for a Unix socket.
  };
  static Entry Parse(const std::string& text);
  // Returns the reason if it adds nothing.
  static std::string Resolve(const Entry& entry, std::vector<Endpoint>& endpoints);

  std::vector<Entry> entries_;
  std::shared_ptr<const std::vector<Endpoint>> endpoints_;
  Deadline expiry_;
  Deadline not_before_;
};

}  // namespace bireme::pkcs11
