// Runtime calls that allocate, copy and fill memory.
#include <cstring>

#include "tests/gpu/ptxsim/src/runtime.h"

namespace ptxsim {
namespace {

std::atomic<int> queued_pageable_writes;

uint64_t TotalBytes() { return static_cast<uint64_t>(GetOptions().gpu.memory_gib) << 30; }

uint64_t FreeBytes() {
  uint64_t left = TotalBytes();
  for (const BufferPtr& buffer : BuffersOf(CurrentDevice())) {
    if (buffer->on_device()) left -= buffer->size;
  }
  return left;
}

// Returns null for pageable memory.
BufferPtr BufferAt(const void* pointer) { return FindBuffer(ToAddress(pointer)); }

bool IsOnDevice(const BufferPtr& buffer) { return buffer != nullptr && buffer->on_device(); }

void* Obtain(Buffer::Kind kind, int device, size_t size) {
  static uint64_t allocations = 0;
  if (allocations + 1 == GetOptions().lose_at_alloc) StickyError(device) = cudaErrorLaunchFailure;
  RequireHealthy(device);
  ++allocations;
  Require(allocations != GetOptions().fail_alloc, cudaErrorMemoryAllocation,
          "injected at allocation ", allocations);
  if (size == 0) return nullptr;
  const BufferPtr buffer = size <= FreeBytes() ? Allocate(kind, device, size) : nullptr;
  Require(buffer != nullptr, cudaErrorMemoryAllocation, size, " bytes");
  return ToPointer(buffer->address);
}

// Returns the buffer that starts at the pointer, if a call that frees this kind may free it.
BufferPtr Releasable(const void* pointer, Buffer::Kind kind) {
  BufferPtr buffer = BufferAt(pointer);
  if (buffer == nullptr || buffer->address != ToAddress(pointer) ||
      (buffer->kind == Buffer::kManaged ? Buffer::kDevice : buffer->kind) != kind) {
    Fail("this call cannot release ", DescribeAddress(ToAddress(pointer)));
  }
  return buffer;
}

void FreeNow(const void* pointer, Buffer::Kind kind) {
  if (pointer == nullptr) {
    RequireHealthy(CurrentDevice());
    return;
  }
  const BufferPtr buffer = Releasable(pointer, kind);
  FinishDevice(buffer->device);
  Release(*buffer);
}

// Where the bytes of a range really are. Deferred work asks again, as they may have been freed.
void* BytesOf(const void* pointer, size_t size) {
  const uint64_t address = ToAddress(pointer);
  const BufferPtr buffer = FindBuffer(address);
  if (buffer != nullptr && buffer->Holds(address, size)) return buffer->At(address);
  if (buffer == nullptr && address != 0 && !IsDeviceAddress(address)) return ToPointer(address);
  Fail("out-of-bounds copy or fill of ", size, " bytes at ", DescribeAddress(address));
}

// Checks one side of a copy. `to_or_from_device` is the kind that puts only this side on a device.
void CheckSide(const void* pointer, size_t size, cudaMemcpyKind kind,
               cudaMemcpyKind to_or_from_device) {
  BytesOf(pointer, size);
  if (kind == cudaMemcpyDefault) return;
  const BufferPtr buffer = BufferAt(pointer);
  const bool said_on_device = kind == to_or_from_device || kind == cudaMemcpyDeviceToDevice;
  if (said_on_device ? buffer == nullptr : IsOnDevice(buffer)) {
    Fail("the direction of the copy does not match its pointers");
  }
}

void CheckNotFreed(const BufferPtr& buffer) {
  if (buffer != nullptr && buffer != FindBuffer(buffer->address)) {
    Fail("a buffer was freed before its copy ran");
  }
}

// Follows what the runtime promises, not what it usually does: even cudaMemcpy may return before
// the bytes arrive, if they go to the device from pageable or from device memory.
void Copy(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream,
          bool async) {
  if (size == 0) return;
  CheckSide(to, size, kind, cudaMemcpyHostToDevice);
  CheckSide(from, size, kind, cudaMemcpyDeviceToHost);
  const BufferPtr target = BufferAt(to);
  const BufferPtr source = BufferAt(from);
  if (!IsOnDevice(target) && !IsOnDevice(source)) async = false;

  // A pageable source is read now, after any queued copy that may yet change it.
  std::vector<uint8_t> staged;
  if (source == nullptr) {
    if (!async || queued_pageable_writes != 0) FinishStream(stream);
    const auto* bytes = static_cast<const uint8_t*>(from);
    staged.assign(bytes, bytes + size);
  }
  if (target == nullptr) ++queued_pageable_writes;
  const WorkPtr work = Enqueue(stream, [=, staged = std::move(staged)] {
    CheckNotFreed(target);
    CheckNotFreed(source);
    std::memmove(BytesOf(to, size), staged.empty() ? BytesOf(from, size) : staged.data(), size);
    if (target == nullptr) --queued_pageable_writes;
  });
  const bool may_return_early = IsOnDevice(target) && (source == nullptr || source->on_device());
  if (!async && !may_return_early) Finish(work);
}

void Fill(void* to, int value, size_t size, cudaStream_t stream, bool async) {
  if (size == 0) return;
  BytesOf(to, size);
  const BufferPtr buffer = BufferAt(to);
  if (buffer == nullptr) Fail("the target is not device memory");
  const WorkPtr work = Enqueue(stream, [=] { std::memset(BytesOf(to, size), value, size); });
  if (!async && !buffer->on_device()) Finish(work);
}

void* InVariable(const void* symbol, size_t offset) {
  return ToPointer(VariableOf(symbol)->address + offset);
}

cudaMemoryType MemoryType(const BufferPtr& buffer) {
  if (buffer == nullptr) return cudaMemoryTypeUnregistered;
  if (buffer->on_device()) return cudaMemoryTypeDevice;
  return buffer->kind == Buffer::kManaged ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
}

cudaPointerAttributes PointerAttributes(const void* pointer) {
  const BufferPtr buffer = BufferAt(pointer);
  cudaPointerAttributes attributes = {};
  attributes.type = MemoryType(buffer);
  attributes.device = buffer != nullptr ? buffer->device : cudaInvalidDeviceId;
  if (buffer != nullptr) attributes.devicePointer = const_cast<void*>(pointer);
  if (!IsOnDevice(buffer)) attributes.hostPointer = const_cast<void*>(pointer);
  return attributes;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) {
  return ApiCall(__func__, [&] { *pointer = Obtain(Buffer::kDevice, CurrentDevice(), size); });
}

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  return ApiCall(__func__, [&] { *pointer = Obtain(Buffer::kDevice, DeviceOf(stream), size); });
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned /*flags*/) {
  return ApiCall(__func__, [&] { *pointer = Obtain(Buffer::kManaged, CurrentDevice(), size); });
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return ApiCall(__func__, [&] { *pointer = Obtain(Buffer::kPinned, CurrentDevice(), size); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return cudaMallocHost(pointer, size);
}

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned /*flags*/) {
  return ApiCall(__func__, [&] {
    Require(pointer != nullptr && size != 0, cudaErrorInvalidValue, "an empty range");
    Require(BufferAt(pointer) == nullptr, cudaErrorHostMemoryAlreadyRegistered, pointer);
    Allocate(Buffer::kRegistered, CurrentDevice(), size, pointer);
  });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  return ApiCall(__func__, [&] {
    *on_device = PointerAttributes(on_host).devicePointer;
    Require(*on_device != nullptr, cudaErrorInvalidValue, "not pinned");
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return ApiCall(__func__, [&] { *attributes = PointerAttributes(pointer); });
}

cudaError_t cudaMemGetInfo(size_t* left, size_t* total) {
  return ApiCall(__func__, [&] {
    *left = FreeBytes();
    *total = TotalBytes();
  });
}

cudaError_t cudaFree(void* pointer) {
  return ApiCall(__func__, [&] { FreeNow(pointer, Buffer::kDevice); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return ApiCall(__func__, [&] { FreeNow(pointer, Buffer::kPinned); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return ApiCall(__func__, [&] { FreeNow(pointer, Buffer::kRegistered); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return ApiCall(__func__, [&] {
    if (pointer == nullptr) return;
    Enqueue(stream, [buffer = Releasable(pointer, Buffer::kDevice)] { Release(*buffer); });
  });
}

cudaError_t cudaDeviceReset() {
  return ApiCall(__func__, [] {
    const int device = CurrentDevice();
    FinishDevice(device);
    UnloadModules(device);
    for (const BufferPtr& buffer : BuffersOf(device)) Release(*buffer);
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return ApiCall(__func__, [&] { Copy(to, from, size, kind, nullptr, /*async=*/false); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return ApiCall(__func__, [&] { Copy(to, from, size, kind, stream, /*async=*/true); });
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return ApiCall(__func__, [&] { Fill(to, value, size, nullptr, /*async=*/false); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return ApiCall(__func__, [&] { Fill(to, value, size, stream, /*async=*/true); });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return ApiCall(__func__, [&] { *pointer = InVariable(symbol, 0); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return ApiCall(__func__, [&] { *size = VariableOf(symbol)->size; });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  return ApiCall(__func__, [&] {
    Copy(InVariable(symbol, offset), from, size, kind, nullptr, /*async=*/false);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  return ApiCall(__func__, [&] {
    Copy(to, InVariable(symbol, offset), size, kind, nullptr, /*async=*/false);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return ApiCall(__func__, [&] {
    Copy(InVariable(symbol, offset), from, size, kind, stream, /*async=*/true);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return ApiCall(__func__,
                 [&] { Copy(to, InVariable(symbol, offset), size, kind, stream, /*async=*/true); });
}

}  // extern "C"
}  // namespace ptxsim
