#include "service/base/process.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <exception>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>

#include "kernels/core/secret.h"
#include "service/base/cpu_quota.h"

namespace bireme {
namespace {

// The first files that a program opens would take the numbers of its closed standard descriptors,
// and receive what it prints. Each stand-in is open the wrong way round, so that its use still
// fails. This runs before main, in every program that has this file.
[[gnu::constructor]] void OccupyClosedStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int mode = descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY;
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", mode) != descriptor) std::_Exit(1);
  }
}

void* Allocate(size_t size, const char* /*file*/, int /*line*/) { return std::malloc(size); }

void WipeAndFree(void* block, const char* /*file*/, int /*line*/) {
  Wipe(block, malloc_usable_size(block));
  std::free(block);
}

void* Reallocate(void* block, size_t size, const char* file, int line) {
  void* moved = nullptr;
  if (size > 0) {
    moved = std::malloc(size);
    if (moved == nullptr) return nullptr;
    if (block != nullptr) std::memcpy(moved, block, std::min(size, malloc_usable_size(block)));
  }
  WipeAndFree(block, file, line);
  return moved;
}

double SecondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// Null unless the exception that is ending the program says that something has run out.
const char* ExhaustionAdvice() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    return "bireme: out of memory; allow it more, or give it fewer --threads\n";
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again) {
      return "bireme: cannot start a thread; raise the limits on processes and memory, or give it "
             "fewer --threads\n";
    }
  } catch (...) {
    return nullptr;
  }
  return nullptr;
}

[[noreturn]] void Terminate() {
  if (const char* const advice = ExhaustionAdvice()) {
    std::fputs(advice, stderr);
    std::_Exit(1);
  }
  const std::type_info* const type = abi::__cxa_current_exception_type();
  std::fprintf(stderr, "bireme: an internal error (%s); please report it\n",
               type != nullptr ? type->name() : "terminate");
  std::abort();
}

}  // namespace

void ExitWhenExhausted() { std::set_terminate(Terminate); }

void ProtectSecretsInProcess() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  prctl(PR_SET_DUMPABLE, 0);
  CRYPTO_set_mem_functions(Allocate, Reallocate, WipeAndFree);
}

size_t UsableCores() {
  cpu_set_t cores;
  const double count = sched_getaffinity(0, sizeof cores, &cores) == 0
                           ? CPU_COUNT(&cores)
                           : std::max(1U, std::thread::hardware_concurrency());
  return static_cast<size_t>(std::ceil(std::min(count, CpuQuota().value_or(count))));
}

double ProcessCpuSeconds() { return SecondsOn(CLOCK_PROCESS_CPUTIME_ID); }

double ThreadCpuSeconds() { return SecondsOn(CLOCK_THREAD_CPUTIME_ID); }

std::string CpuName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown CPU";
}

std::vector<std::string> NvidiaGpuModels() {
  std::vector<std::string> models;
  std::error_code no_driver;
  for (const auto& gpu :
       std::filesystem::directory_iterator("/proc/driver/nvidia/gpus", no_driver)) {
    std::ifstream information(gpu.path() / "information");
    std::string label;
    std::string model;
    if (information >> label >> std::ws && std::getline(information, model)) {
      models.push_back(model);
    }
  }
  return models;
}

}  // namespace bireme
