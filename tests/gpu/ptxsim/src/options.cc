// The options, which the ptxsim script passes in the environment, and the GPU profiles.
#include <string_view>

#include "tests/gpu/ptxsim/src/base.h"

namespace ptxsim {
namespace {

constexpr Profile kProfiles[] = {
    {.name = "h100",
     .arch = 90,
     .sms = 132,
     .threads_per_sm = 2048,
     .blocks_per_sm = 32,
     .shared_kib_per_block = 227,
     .memory_gib = 80,
     .l2_mib = 50},
    {.name = "a100",
     .arch = 80,
     .sms = 108,
     .threads_per_sm = 2048,
     .blocks_per_sm = 32,
     .shared_kib_per_block = 163,
     .memory_gib = 40,
     .l2_mib = 40},
    {.name = "l4",
     .arch = 89,
     .sms = 58,
     .threads_per_sm = 1536,
     .blocks_per_sm = 24,
     .shared_kib_per_block = 99,
     .memory_gib = 24,
     .l2_mib = 48},
};

const char* ReadText(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

uint64_t ReadNumber(const char* variable, const char* otherwise) {
  return std::strtoll(ReadText(variable, otherwise), nullptr, 10);
}

// The form is LAUNCH or LAUNCH:OCCURRENCE.
Injection ReadInjection(const char* variable) {
  char* rest = nullptr;
  Injection injection;
  injection.launch = std::strtoull(ReadText(variable, "0"), &rest, 10);
  if (*rest == ':') injection.occurrence = std::strtoull(rest + 1, nullptr, 10);
  return injection;
}

Profile ReadProfile() {
  const std::string_view name = ReadText("PTXSIM_GPU", "h100");
  for (Profile profile : kProfiles) {
    if (profile.name != name) continue;
    if (const uint64_t sms = ReadNumber("PTXSIM_SMS", "2"); sms != 0) profile.sms = sms;
    return profile;
  }
  Die("unknown GPU profile");
}

}  // namespace

const Options& GetOptions() {
  static const Options options = {
      .gpu = ReadProfile(),
      .devices = static_cast<int>(ReadNumber("PTXSIM_DEVICES", "1")),
      .seed = ReadNumber("PTXSIM_SEED", "1"),
      .driver = static_cast<int>(ReadNumber("PTXSIM_DRIVER", "13000")),
      .stall = ReadNumber("PTXSIM_STALL", "0"),
      .lose_device = ReadNumber("PTXSIM_LOSE_DEVICE", "0"),
      .lose_at_alloc = ReadNumber("PTXSIM_LOSE_AT_ALLOC", "0"),
      .fail_alloc = ReadNumber("PTXSIM_FAIL_ALLOC", "0"),
      .fail_launch = ReadNumber("PTXSIM_FAIL_LAUNCH", "0"),
      .flip_store = ReadInjection("PTXSIM_FLIP_STORE"),
      .flip_mma = ReadInjection("PTXSIM_FLIP_MMA"),
      .trace = ReadNumber("PTXSIM_TRACE", "0") != 0,
  };
  return options;
}

}  // namespace ptxsim
