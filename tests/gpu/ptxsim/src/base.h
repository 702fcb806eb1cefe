// Poison values, the ways to report a problem, and the options of the run.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace ptxsim {

constexpr uint8_t kPoisonByte = 0xDB;
constexpr uint32_t kPoison = kPoisonByte * 0x01010101U;
constexpr int kFaultStatus = 86;

constexpr uint64_t RoundUp(uint64_t n, uint64_t step) { return (n + step - 1) / step * step; }

inline uint64_t ToAddress(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline void* ToPointer(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Makes a number print in hexadecimal.
inline const void* Hex(uint64_t n) { return ToPointer(n); }

template <class... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;  // NOLINT(misc-const-correctness): only if there are no parts.
  ((text << parts), ...);
  return text.str();
}

template <class... Parts>
void Note(const Parts&... parts) {
  std::fputs(Concat("ptxsim: ", parts..., '\n').c_str(), stderr);
}

// Ends the process, so that no fallback in the program can hide the problem.
template <class... Parts>
[[noreturn]] void Die(const Parts&... parts) {
  std::fflush(stdout);
  Note("error: ", parts...);
  std::_Exit(kFaultStatus);
}

// Leads to Die(), once the callers have added where it happened. The parts are copied so that hot
// callers can keep them in registers.
template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void Fail(Parts... parts) {
  throw std::runtime_error(Concat(parts...));
}

// The limits of one model of GPU.
struct Profile {
  const char* name;
  int arch;
  int sms;
  int threads_per_sm;
  int blocks_per_sm;
  int shared_kib_per_block;
  int memory_gib;
  int l2_mib;
};

// Where to flip a bit. Both numbers count from 1.
struct Injection {
  uint64_t launch = 0;
  uint64_t occurrence = 1;
};

struct Options {
  Profile gpu;
  int devices;
  uint64_t seed;
  int driver;
  uint64_t stall;
  uint64_t lose_device;
  uint64_t lose_at_alloc;
  uint64_t fail_alloc;
  uint64_t fail_launch;
  Injection flip_store;
  Injection flip_mma;
  bool trace;
};

const Options& GetOptions();

}  // namespace ptxsim
