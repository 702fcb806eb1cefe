#include "clients/pkcs11/rpc/directory.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <iterator>

#include "clients/pkcs11/base/bytes.h"
#include "clients/pkcs11/base/failure.h"
#include "clients/pkcs11/base/fork_gate.h"
#include "clients/pkcs11/base/lock.h"
#include "clients/pkcs11/base/owned.h"

namespace bireme::pkcs11 {
namespace {

constexpr std::string_view kUnix = "unix:";
constexpr std::chrono::seconds kAddressLifetime(10);

template <class Address>
Address As(const std::string& bytes) {
  Address address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return address;
}

bool IsPort(std::string_view text) {
  uint16_t port = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), port);
  return parsed.ptr == text.data() + text.size() && port != 0;
}

}  // namespace

bool Endpoint::IsLocal() const {
  const sa_family_t family = As<sockaddr>(address).sa_family;
  if (family == AF_INET) return ntohl(As<sockaddr_in>(address).sin_addr.s_addr) >> 24 == 127;
  if (family != AF_INET6) return family == AF_UNIX;
  const in6_addr ip = As<sockaddr_in6>(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == 127);
}

Directory::Directory(const std::string& servers) {
  if (servers.starts_with(kUnix) && servers != kUnix) {
    const std::string path = std::filesystem::absolute(servers.substr(kUnix.size()));
    if (path.size() >= sizeof sockaddr_un::sun_path) {
      Fail(kBadSettings, path, " is too long for a Unix socket; choose a shorter path");
    }
    entries_.push_back({.name = servers, .host = path});
    return;
  }
  for (size_t start = 0; start <= servers.size();) {
    std::string text = servers.substr(start, servers.find(',', start) - start);
    start += text.size() + 1;
    text.erase(0, text.find_first_not_of(' '));
    text.erase(text.find_last_not_of(' ') + 1);
    entries_.push_back(Parse(text));
  }
}

Directory::Entry Directory::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string::npos || !IsPort(text.substr(colon + 1)) || host.empty() ||
      host.find_first_of(bracketed ? "/ " : "/ :") != std::string::npos) {
    Fail(kBadSettings, "the server \"", text, "\" is no address; write HOST:PORT or unix:PATH");
  }
  return {.name = text, .host = host, .port = text.substr(colon + 1)};
}

std::shared_ptr<const std::vector<Endpoint>> Directory::Current() {
  std::shared_ptr<const std::vector<Endpoint>> last;
  {
    const Lock lock;
    last = endpoints_;
    if (last && Clock::now() < expiry_) return last;
    expiry_ = Clock::now() + kAddressLifetime;  // Meanwhile, other threads go on with the last.
  }
  const Deadline start = Clock::now();
  const auto found = std::make_shared<std::vector<Endpoint>>();
  std::string problem;
  for (const Entry& entry : entries_) {
    problem = Resolve(entry, *found);
    if (problem.empty() || !last) continue;
    std::ranges::copy_if(*last, std::back_inserter(*found),
                         [&](const Endpoint& endpoint) { return endpoint.name == entry.name; });
  }
  if (found->empty()) {
    Fail(kServerDown, "cannot find ", entries_.back().host, " (", problem, "); check the name");
  }
  // A name server that does not answer then costs a tenth of the callers' time at most.
  const Deadline end = Clock::now();
  const Lock lock;
  not_before_ = end + 10 * (end - start);
  expiry_ = std::max(end + kAddressLifetime, not_before_);
  return endpoints_ = found;
}

void Directory::Expire() {
  const Lock lock;
  expiry_ = not_before_;
}

std::string Directory::Resolve(const Entry& entry, std::vector<Endpoint>& endpoints) {
  const auto add = [&](const void* address, size_t size) {
    endpoints.push_back({.name = entry.name,
                         .host = entry.port.empty() ? "localhost" : entry.host,
                         .address = std::string(View(address, size))});
  };
  if (entry.port.empty()) {
    sockaddr_un address{.sun_family = AF_UNIX};
    entry.host.copy(address.sun_path, sizeof address.sun_path - 1);
    add(&address, sizeof address);
    return "";
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const Waiting waiting;
  const int error = getaddrinfo(entry.host.c_str(), entry.port.c_str(), &hints, &first);
  if (error != 0) return gai_strerror(error);
  const Owned<addrinfo, freeaddrinfo> list(first);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    add(one->ai_addr, one->ai_addrlen);
  }
  return "";
}

}  // namespace bireme::pkcs11
