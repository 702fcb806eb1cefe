#include "clients/pkcs11/token/last_failures.h"

#include "clients/pkcs11/base/failure.h"
#include "clients/pkcs11/base/lock.h"

namespace bireme::pkcs11 {

void LastFailures::Note(std::string_view key, CK_RV code) {
  const Deadline now = Clock::now();
  const Lock lock;
  std::erase_if(entries_, [now](const auto& entry) { return entry.second.expiry < now; });
  entries_[std::this_thread::get_id()] = {
      .key = std::string(key), .code = code, .expiry = now + std::chrono::seconds(1)};
}

std::optional<CK_RV> LastFailures::Take(std::string_view key) {
  const Lock lock;
  const auto node = entries_.extract(std::this_thread::get_id());
  if (node.empty() || node.mapped().key != key || node.mapped().expiry < Clock::now()) {
    return std::nullopt;
  }
  return node.mapped().code;
}

bool IsUnanswered(CK_RV code) {
  return code == kTimedOut || code == kServerDown || code == kOverloaded;
}

}  // namespace bireme::pkcs11
