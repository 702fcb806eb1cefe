#include "tests/support/secret_blocks.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace bireme::test {
namespace {

struct Block {
  std::span<uint8_t> bytes;
  bool wiped = false;
};

enum class Phase : uint8_t { kIdle, kMaking, kDestroying };
Phase phase = Phase::kIdle;
std::array<Block, 4096> live;  // In the order of their allocation.
size_t live_count = 0;

void* Allocate(size_t size) {
  void* const block = std::malloc(std::max<size_t>(size, 1));
  if (block == nullptr) throw std::bad_alloc();
  if (phase != Phase::kMaking) return block;
  std::memset(block, 0xa5, size);  // So that only a wipe leaves it all zeros.
  live.at(live_count++) = {.bytes = {static_cast<uint8_t*>(block), size}};
  return block;
}

void Free(void* block) {
  const std::span blocks(live.data(), phase == Phase::kIdle ? 0 : live_count);
  const auto found =
      std::ranges::find(blocks, block, [](const Block& b) -> void* { return b.bytes.data(); });
  if (found != blocks.end() && phase == Phase::kMaking) {
    std::shift_left(found, blocks.end(), 1);
    --live_count;
  } else if (found != blocks.end()) {
    found->wiped = std::ranges::all_of(found->bytes, [](uint8_t byte) { return byte == 0; });
    found->bytes = {};
  }
  std::free(block);
}

void During(Phase now, const std::function<void()>& step) {
  if (now == Phase::kMaking) live_count = 0;
  phase = now;
  step();
  phase = Phase::kIdle;
}

}  // namespace

std::vector<std::span<uint8_t>> SecretBlocksOf(const std::function<void()>& make,
                                               const std::function<void()>& destroy) {
  make();  // For whatever is built at first use.
  destroy();
  During(Phase::kMaking, make);
  During(Phase::kDestroying, destroy);
  const std::vector<Block> first(live.begin(), live.begin() + live_count);
  During(Phase::kMaking, make);
  if (live_count != first.size()) throw std::logic_error("the two objects differ");
  std::vector<std::span<uint8_t>> blocks;
  for (size_t i = 0; i < live_count; ++i) {
    if (first[i].wiped) blocks.push_back(live[i].bytes);
  }
  return blocks;
}

}  // namespace bireme::test

void* operator new(size_t size) { return bireme::test::Allocate(size); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<size_t>(size, 1));
}
void operator delete(void* block) noexcept { bireme::test::Free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { bireme::test::Free(block); }
