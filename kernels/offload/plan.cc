#include "kernels/offload/plan.h"

#include <algorithm>
#include <utility>

namespace bireme::offload {
namespace {

using gpu::DeviceInfo;
using gpu::Kernel;
using gpu::kShapes;
using gpu::Shape;

// mma.sync came with Ampere.
constexpr int kFirstArchitecture = 80;
// A launch keeps its keys' tables in memory, whatever the cache's limit.
constexpr size_t kMaxTableBytes = size_t{32} << 20;
// The channel kernel's waves are small, so a launch takes several.
constexpr size_t kChannelWaves = 8;

int FullWarps(const Shape& shape, const DeviceInfo& device) {
  return shape.kernel == Kernel::kChannel ? shape.warps : std::min(shape.warps, device.max_warps);
}

size_t WaveBlocks(const Shape& shape, int primes, const DeviceInfo& device) {
  return std::max(1, device.sms * shape.blocks_per_sm / primes);
}

size_t BlocksFor(const std::deque<Share>& shares, size_t block_rows) {
  size_t blocks = 0;
  for (const Share& share : shares) blocks += CeilDivide(share.tasks.size(), block_rows);
  return blocks;
}

int ChooseWarps(const std::deque<Share>& waiting, const Shape& shape, const DeviceInfo& device,
                bool idle) {
  const int full = FullWarps(shape, device);
  if (shape.kernel == Kernel::kChannel) return full;
  const size_t wave = WaveBlocks(shape, waiting.front().key->layout.primes, device);
  const int step = shape.kernel == Kernel::kWgmma ? 4 : 1;
  for (int warps = step; warps < full; warps += step) {
    const size_t blocks = BlocksFor(waiting, shape.RowsFor(warps));
    if (blocks == waiting.size() || (idle && blocks <= wave)) return warps;
  }
  return full;
}

int ChooseNear(const Shape& shape, int warps, const DeviceInfo& device) {
  if (shape.near != gpu::kAsManyAsFit) return shape.near;
  const int room = device.shared_words - shape.fixed_words();
  return std::min(shape.entries() - 1, room / (warps * shape.entry_words()));
}

}  // namespace

bool Fits(int shape_index, const DeviceInfo& device) {
  const Shape& shape = kShapes[shape_index];
  return device.architecture >= kFirstArchitecture &&
         (shape.kernel != Kernel::kWgmma || device.wgmma) &&
         shape.SharedWordsFor(shape.warps, std::max(shape.near, 0)) <= device.shared_words;
}

std::optional<int> ShapeFor(Kernel kernel, int set, const DeviceInfo& device) {
  for (int i = 0; std::cmp_less(i, kShapes.size()); ++i) {
    if (kShapes[i].kernel == kernel && kShapes[i].set == set && Fits(i, device)) return i;
  }
  return std::nullopt;
}

size_t BlockRows(int shape, const DeviceInfo& device) {
  return kShapes[shape].RowsFor(FullWarps(kShapes[shape], device));
}

size_t WaveRows(int shape, int primes, const DeviceInfo& device) {
  return WaveBlocks(kShapes[shape], primes, device) * BlockRows(shape, device);
}

Plan Plan::Take(std::deque<Share>& waiting, int shape_index, const DeviceInfo& device, bool idle) {
  const Shape& shape = kShapes[shape_index];
  const int warps = ChooseWarps(waiting, shape, device, idle);
  Plan plan{.shape = shape_index, .warps = warps, .near = ChooseNear(shape, warps, device)};

  const size_t block_rows = shape.RowsFor(warps);
  size_t blocks_left = WaveBlocks(shape, waiting.front().key->layout.primes, device) *
                       (shape.kernel == Kernel::kChannel ? kChannelWaves : 1);
  size_t table_bytes = 0;
  while (!waiting.empty() && blocks_left > 0 && table_bytes < kMaxTableBytes) {
    Share& front = waiting.front();
    const size_t rows = std::min(front.tasks.size(), blocks_left * block_rows);
    plan.shares.push_back(front);
    plan.shares.back().tasks = front.tasks.first(rows);
    blocks_left -= CeilDivide(rows, block_rows);
    table_bytes += front.key->table_bytes();
    front.tasks = front.tasks.subspan(rows);
    if (front.tasks.empty()) waiting.pop_front();
  }
  return plan;
}

size_t Plan::rows() const {
  size_t rows = 0;
  for (const Share& share : shares) rows += share.tasks.size();
  return rows;
}

}  // namespace bireme::offload
