#include "kernels/offload/pipe.h"

#include <algorithm>
#include <bit>

#include "kernels/core/words.h"

namespace bireme::offload {

Result<Pipe> Pipe::Open(gpu::Device& device) {
  BIREME_ASSIGN_OR_RETURN(auto stream, device.OpenStream());
  return Pipe(device, std::move(stream));
}

Result<std::span<uint32_t>> Pipe::Reserve(gpu::Place place, size_t words) {
  std::unique_ptr<gpu::Memory>& buffer = place == gpu::Place::kPinned ? pinned_ : on_device_;
  if (!buffer || buffer->words().size() < words) {
    buffer.reset();
    // Freeing waits for the whole device, so it should be rare.
    constexpr size_t kStepWords = size_t{1} << 20;
    const size_t size = std::min(std::bit_ceil(words), CeilDivide(words, kStepWords) * kStepWords);
    BIREME_ASSIGN_OR_RETURN(buffer, device_->Allocate(place, size));
  }
  return buffer->words().first(words);
}

Result<std::unique_ptr<gpu::Memory>> Pipe::Upload(std::span<const uint32_t> words) {
  BIREME_ASSIGN_OR_RETURN(auto memory, device_->Allocate(gpu::Place::kDevice, words.size()));
  BIREME_ASSIGN_OR_RETURN(const auto pinned, Reserve(gpu::Place::kPinned, words.size()));
  std::ranges::copy(words, pinned.begin());
  Status status = stream_->Copy(pinned, memory->words().data());
  if (status.ok()) status = stream_->Wait(/*soon=*/true);
  Wipe(pinned);
  BIREME_RETURN_IF_ERROR(status);
  return memory;
}

}  // namespace bireme::offload
