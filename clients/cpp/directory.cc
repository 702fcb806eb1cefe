#include "clients/cpp/directory.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

namespace bireme::client {
namespace {

constexpr std::chrono::seconds kUsualAge(10);
constexpr std::chrono::seconds kAgeAfterFailure(1);
constexpr std::chrono::seconds kWaitAfterFailure(1);

bool IsUnix(std::string_view text) {
  return text.starts_with("unix:") || text.starts_with("unix-abstract:");
}

bool IsLoopback(std::string_view socket) {
  return socket.starts_with("127.") || socket.starts_with("[::1]") ||
         socket.starts_with("[::ffff:127.");
}

bool IsName(const Entry& entry) {
  in_addr ignored{};
  return !entry.port.empty() && entry.host.find(':') == std::string::npos &&
         inet_pton(AF_INET, entry.host.c_str(), &ignored) != 1;
}

std::optional<Entry> ParseEntry(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  text.erase(text.find_last_not_of(' ') + 1);
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || IsUnix(text)) return std::nullopt;
  Entry entry{.text = text, .host = text.substr(0, colon), .port = text.substr(colon + 1)};

  uint16_t port = 0;
  const char* const end = entry.port.data() + entry.port.size();
  if (std::from_chars(entry.port.data(), end, port).ptr != end || port == 0) return std::nullopt;
  const bool bracketed = entry.host.starts_with('[') && entry.host.ends_with(']');
  if (bracketed) entry.host = entry.host.substr(1, entry.host.size() - 2);
  if (entry.host.empty() || entry.host.find_first_of("[]/ ") != std::string::npos ||
      bracketed != (entry.host.find(':') != std::string::npos)) {
    return std::nullopt;
  }
  return entry;
}

std::optional<Listing> Parse(std::string address) {
  if (IsUnix(address)) {
    const Entry entry{.text = address, .host = "localhost", .sockets = {address}};
    return Listing{.entries = {entry}};
  }
  // gRPC's own spellings. A host may have such a name too: dns:7443.
  for (const std::string_view scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (address.starts_with(scheme) &&
        ParseEntry(address.substr(scheme.size(), address.find(',') - scheme.size()))) {
      address.erase(0, scheme.size());
    }
  }
  Listing listing;
  std::istringstream list(address + ',');
  for (std::string text; std::getline(list, text, ',');) {
    const std::optional<Entry> entry = ParseEntry(text);
    if (!entry) return std::nullopt;
    listing.entries.push_back(*entry);
  }
  return listing;
}

// A name that can no longer be found keeps its sockets: its servers may well be up.
void Resolve(Entry& entry) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(entry.host.c_str(), entry.port.c_str(), &hints, &found)) {
    if (entry.sockets.empty()) entry.problem = gai_strerror(error);
    return;
  }
  std::set<std::string> sockets;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0) {
      continue;
    }
    const std::string ip = text.data();
    sockets.insert((one->ai_family == AF_INET6 ? '[' + ip + ']' : ip) + ':' + entry.port);
  }
  freeaddrinfo(found);
  entry.sockets.assign(sockets.begin(), sockets.end());
  entry.problem.clear();
}

Listing LookUp(Listing listing) {
  for (Entry& entry : listing.entries) {
    if (!entry.port.empty()) Resolve(entry);
  }
  return listing;
}

// As an item of an "ipv6:" target, which is a URI.
std::string AsIpv6(std::string socket) {
  if (!socket.starts_with('[')) return "[::ffff:" + socket.insert(socket.rfind(':'), 1, ']');
  if (const size_t zone = socket.find('%'); zone != std::string::npos)
    socket.insert(zone + 1, "25");
  return socket;
}

}  // namespace

std::string Listing::Target() const {
  std::set<std::string> sockets;
  for (const Entry& entry : entries) sockets.insert(entry.sockets.begin(), entry.sockets.end());
  if (sockets.empty()) return "";
  if (IsUnix(*sockets.begin())) return *sockets.begin();
  const bool ipv6 = std::ranges::any_of(sockets, [](const auto& s) { return s.starts_with('['); });
  std::string target = ipv6 ? "ipv6:" : "ipv4:";
  for (const std::string& socket : sockets) target += (ipv6 ? AsIpv6(socket) : socket) + ',';
  target.pop_back();
  return target;
}

bool Listing::IsLocal() const {
  return std::ranges::all_of(entries, [](const Entry& entry) {
    return entry.port.empty() || std::ranges::all_of(entry.sockets, IsLoopback);
  });
}

std::vector<Listing> Listing::Split() const {
  std::vector<Listing> servers;
  for (const Entry& entry : entries) {
    // The two addresses of localhost are one server, which may listen on either.
    const std::vector<std::string> localhost = {"127.0.0.1:" + entry.port, "[::1]:" + entry.port};
    if (entry.sockets.size() <= 1 || entry.sockets == localhost) {
      servers.push_back({.entries = {entry}});
      continue;
    }
    for (const std::string& socket : entry.sockets) {
      const Entry one{.text = socket, .host = entry.host, .port = entry.port, .sockets = {socket}};
      servers.push_back({.entries = {one}});
    }
  }
  return servers;
}

std::map<std::string, Listing> Listing::ByHost() const {
  std::map<std::string, Listing> hosts;
  for (const Entry& entry : entries) {
    if (!entry.sockets.empty()) hosts[entry.host].entries.push_back(entry);
  }
  return hosts;
}

Directory::Directory(const std::string& address) {
  const std::optional<Listing> listing = Parse(address);
  if (!listing) {
    malformed_ = {.code = ErrorCode::kInvalidArgument,
                  .message = "\"" + address +
                             "\" is not a server's address; give HOST:PORT or [IPV6]:PORT, "
                             "several of them with commas between, or one unix:PATH"};
    return;
  }
  has_names_ = std::ranges::any_of(listing->entries, IsName);
  listing_ = std::make_shared<Listing>(has_names_ ? *listing : LookUp(*listing));
}

Directory::Directory(Listing listing) : listing_(std::make_shared<Listing>(std::move(listing))) {}

Result<std::shared_ptr<const Listing>> Directory::Current(Deadline deadline) {
  if (malformed_) return *malformed_;
  std::unique_lock lock(mutex_);
  if (found_) {
    Update(lock, kUsualAge, Deadline());
  } else {
    Update(lock, kAgeAfterFailure, deadline);
  }
  return listing_;
}

void Directory::Renew(Deadline deadline) {
  std::unique_lock lock(mutex_);
  Update(lock, kAgeAfterFailure,
         std::min(deadline, std::chrono::system_clock::now() + kWaitAfterFailure));
}

void Directory::Update(std::unique_lock<std::mutex>& lock, std::chrono::seconds age,
                       Deadline until) {
  if (!has_names_) return;
  const auto now = std::chrono::steady_clock::now();
  if (!look_up_.valid()) {
    if (started_ && now - *started_ < age) return;
    started_ = now;
    // Not std::async, whose future would make the client's destructor wait for a hung resolver.
    std::packaged_task<Listing(Listing)> task(LookUp);
    look_up_ = task.get_future().share();
    std::thread(std::move(task), *listing_).detach();
  }
  const std::shared_future<Listing> look_up = look_up_;
  const auto started = started_;
  lock.unlock();
  const bool ready = look_up.wait_until(until) == std::future_status::ready;
  lock.lock();
  if (!ready || started != started_) return;
  if (look_up.get() != *listing_) listing_ = std::make_shared<Listing>(look_up.get());
  found_ = !listing_->Target().empty();
  look_up_ = {};
}

}  // namespace bireme::client
