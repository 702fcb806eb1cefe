#include "kernels/offload/table_memory.h"

#include <algorithm>
#include <tuple>

#include "kernels/core/words.h"

namespace bireme::offload {
namespace {

constexpr size_t kPinnedWords = size_t{1} << 16;
constexpr size_t kAlignmentWords = 64;
// Each slab is twice as large as the last, up to 64 MiB.
constexpr size_t kFirstSlabWords = size_t{1} << 20;
constexpr size_t kMostDoublings = 4;

}  // namespace

Result<std::unique_ptr<TableMemory>> TableMemory::Open(gpu::Device& device) {
  BIREME_ASSIGN_OR_RETURN(auto stream, device.OpenStream());
  BIREME_ASSIGN_OR_RETURN(auto pinned, device.Allocate(gpu::Place::kPinned, kPinnedWords));
  return std::make_unique<TableMemory>(device, std::move(stream), std::move(pinned));
}

Result<TableMemory::Table> TableMemory::Upload(std::span<const uint32_t> words) {
  Table table;  // On a failure it is destroyed after the lock is open again.
  const std::scoped_lock lock(mutex_);
  BIREME_ASSIGN_OR_RETURN(const auto room,
                          Carve(CeilDivide(words.size(), kAlignmentWords) * kAlignmentWords));
  table = Table(room.data(), {.memory = this, .words = room.size()});
  for (size_t done = 0; done < words.size(); done += kPinnedWords) {
    const auto piece = pinned_->words().first(std::min(kPinnedWords, words.size() - done));
    std::ranges::copy(words.subspan(done, piece.size()), piece.begin());
    Status status = stream_->Copy(piece, room.data() + done);
    if (status.ok()) status = stream_->Wait();
    Wipe(piece);
    BIREME_RETURN_IF_ERROR(status);
  }
  return table;
}

Result<std::span<uint32_t>> TableMemory::Carve(size_t words) {
  auto gap =
      std::ranges::find_if(gaps_, [words](const auto& each) { return each.second >= words; });
  if (gap == gaps_.end()) {
    // Its last words are never used, so that gaps of two slabs cannot touch.
    const size_t size = std::max(kFirstSlabWords << std::min(slabs_.size(), kMostDoublings),
                                 words + kAlignmentWords);
    BIREME_ASSIGN_OR_RETURN(auto slab, device_.Allocate(gpu::Place::kDevice, size));
    gap = gaps_.emplace(slab->words().data(), size - kAlignmentWords).first;
    slabs_.push_back(std::move(slab));
  }
  gap->second -= words;
  const std::span carved(gap->first + gap->second, words);
  if (gap->second == 0) gaps_.erase(gap);
  return carved;
}

void TableMemory::Free(std::span<uint32_t> words) {
  const std::scoped_lock lock(mutex_);
  // A lost device can neither be wiped nor read.
  if (stream_->Zero(words).ok()) std::ignore = stream_->Wait();

  size_t size = words.size();
  if (const auto next = gaps_.extract(words.data() + size)) size += next.mapped();
  const auto after = gaps_.lower_bound(words.data());
  const auto before = after == gaps_.begin() ? gaps_.end() : std::prev(after);
  if (before != gaps_.end() && before->first + before->second == words.data()) {
    before->second += size;
  } else {
    gaps_.emplace(words.data(), size);
  }
}

}  // namespace bireme::offload
