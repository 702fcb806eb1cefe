// Keeps the buffers. Device addresses lie where the host cannot touch them, and are never reused.
#include "tests/gpu/ptxsim/src/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

namespace ptxsim {
namespace {

constexpr uint64_t kRangeBytes = 1ULL << 38;
constexpr uint64_t kGapBytes = 1 << 16;
constexpr uint64_t kAlignment = 256;

std::mutex mutex;
auto& buffers = *new std::map<uint64_t, BufferPtr>;  // Outlives the program's static objects.
std::atomic<uint64_t> range_start;
uint64_t range_used = kGapBytes;
uint64_t last_serial;
struct sigaction previous_handler;

void OnSegfault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  constexpr char kMessage[] = "ptxsim: error: the host dereferenced a device pointer\n";
  if (IsDeviceAddress(ToAddress(info->si_addr))) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  }
  sigaction(SIGSEGV, &previous_handler, nullptr);  // The access now faults again.
}

void ReserveRange() {
  const void* range = mmap(nullptr, kRangeBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) Die("cannot reserve device addresses");
  range_start = ToAddress(range);
  struct sigaction handler = {};
  handler.sa_sigaction = OnSegfault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &previous_handler);
}

uint64_t FreshAddress(uint64_t size) {
  if (range_start == 0) ReserveRange();
  const uint64_t address = range_start + range_used;
  range_used += RoundUp(size, kAlignment) + kGapBytes;
  if (range_used > kRangeBytes) Die("out of device addresses");
  return address;
}

// Returns the last buffer that starts at or below the address, or null. Requires the mutex.
BufferPtr BufferBelow(uint64_t address) {
  const auto after = buffers.upper_bound(address);
  return after == buffers.begin() ? nullptr : std::prev(after)->second;
}

}  // namespace

BufferPtr Allocate(Buffer::Kind kind, int device, uint64_t size, void* existing) {
  void* bytes = existing;
  if (bytes == nullptr) {
    bytes = std::aligned_alloc(kAlignment, RoundUp(size, kAlignment));
    if (bytes == nullptr) return nullptr;
    std::memset(bytes, kPoisonByte, size);
  }
  const std::scoped_lock lock(mutex);
  const auto buffer = std::make_shared<Buffer>();
  buffer->kind = kind;
  buffer->device = device;
  buffer->address = buffer->on_device() ? FreshAddress(size) : ToAddress(bytes);
  buffer->size = size;
  buffer->serial = ++last_serial;
  buffer->bytes = static_cast<uint8_t*>(bytes);
  buffers[buffer->address] = buffer;
  return buffer;
}

void Release(const Buffer& buffer) {
  const std::scoped_lock lock(mutex);
  if (buffers.erase(buffer.address) == 0) Fail("memory freed twice");
}

BufferPtr FindBuffer(uint64_t address) {
  const std::scoped_lock lock(mutex);
  BufferPtr buffer = BufferBelow(address);
  if (buffer == nullptr || !buffer->Holds(address, 1)) return nullptr;
  return buffer;
}

std::vector<BufferPtr> BuffersOf(int device) {
  const std::scoped_lock lock(mutex);
  std::vector<BufferPtr> list;
  for (const auto& [address, buffer] : buffers) {
    if (buffer->device == device) list.push_back(buffer);
  }
  return list;
}

bool IsDeviceAddress(uint64_t address) {
  return range_start != 0 && address - range_start < kRangeBytes;
}

std::string DescribeAddress(uint64_t address) {
  const std::scoped_lock lock(mutex);
  const BufferPtr buffer = BufferBelow(address);
  if (buffer != nullptr && address - buffer->address < buffer->size + kGapBytes / 2) {
    return Concat("offset ", address - buffer->address, " of a buffer of ", buffer->size, " bytes");
  }
  return Concat(Hex(address), IsDeviceAddress(address) ? ", which is freed or was never allocated"
                                                       : ", which is not device or pinned memory");
}

}  // namespace ptxsim
