// When a new token is to expire.
#pragma once

#include <chrono>
#include <string>

#include "kernels/core/status.h"

namespace bireme::cli {

// From a number of days after `now`, or a date such as 2027-06-01, or a time such as
// 2027-06-01T12:00:00Z. Returns the last form, which TOML reads. A date stands for its start in
// UTC.
Result<std::string> ParseExpiry(const std::string& text, std::chrono::system_clock::time_point now);

}  // namespace bireme::cli
