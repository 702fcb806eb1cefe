// Every buffer that a kernel may touch. All functions are thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "tests/gpu/ptxsim/src/base.h"

namespace ptxsim {

struct Buffer {
  enum Kind : uint8_t { kDevice, kVariable, kConstant, kPinned, kManaged, kRegistered };

  ~Buffer() {
    if (kind != kRegistered) std::free(bytes);
  }

  bool on_device() const { return kind <= kConstant; }
  bool Holds(uint64_t start, uint64_t count) const {
    return start - address < size && count <= address + size - start;
  }
  uint8_t* At(uint64_t where) const { return bytes + (where - address); }

  Kind kind;
  int device;
  uint64_t address;
  uint64_t size;
  uint64_t serial;
  uint8_t* bytes;  // Equal to `address` only if the host may touch the buffer.
};

using BufferPtr = std::shared_ptr<const Buffer>;

// Returns poisoned memory, or null. `existing` is the memory of a kRegistered buffer.
BufferPtr Allocate(Buffer::Kind kind, int device, uint64_t size, void* existing = nullptr);
void Release(const Buffer& buffer);

// Returns null if no buffer holds the address.
BufferPtr FindBuffer(uint64_t address);
std::vector<BufferPtr> BuffersOf(int device);

// Also true of freed memory and of the gaps between buffers.
bool IsDeviceAddress(uint64_t address);
std::string DescribeAddress(uint64_t address);

}  // namespace ptxsim
