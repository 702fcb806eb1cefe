#include "clients/cli/expiry.h"

#include <array>
#include <charconv>
#include <ctime>
#include <optional>

namespace bireme::cli {
namespace {

constexpr const char* kTimeFormat = "%Y-%m-%dT%H:%M:%SZ";
constexpr std::time_t kMostDays = 36500;

std::string FormatTime(std::time_t time) {
  std::tm fields{};
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), kTimeFormat, gmtime_r(&time, &fields))};
}

std::optional<std::time_t> ParseTime(std::string text, std::time_t now) {
  std::time_t days = 0;
  const char* const end = text.data() + text.size() - (text.ends_with('d') ? 1 : 0);
  if (std::from_chars(text.data(), end, days).ptr == end) {
    return days >= 1 && days <= kMostDays ? std::optional(now + days * 86400) : std::nullopt;
  }
  if (text.find('T') == std::string::npos) text += "T00:00:00Z";
  std::tm fields{};
  if (strptime(text.c_str(), kTimeFormat, &fields) == nullptr) return std::nullopt;
  const std::time_t time = timegm(&fields);
  return FormatTime(time) == text ? std::optional(time) : std::nullopt;  // Not so for 30 February.
}

}  // namespace

Result<std::string> ParseExpiry(const std::string& text,
                                std::chrono::system_clock::time_point now) {
  const std::time_t start = std::chrono::system_clock::to_time_t(now);
  const std::optional<std::time_t> time = ParseTime(text, start);
  if (!time) {
    return InvalidArgumentError("\"", text, "\" is not a number of days from 1 to ", kMostDays,
                                ", a date such as 2030-06-01, or a time such as "
                                "2030-06-01T12:00:00Z");
  }
  if (*time <= start) return InvalidArgumentError(FormatTime(*time), " has already passed");
  return FormatTime(*time);
}

}  // namespace bireme::cli
