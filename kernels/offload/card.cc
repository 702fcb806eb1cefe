#include "kernels/offload/card.h"

namespace bireme::offload {
namespace {

// As many as CUDA has queues by default.
constexpr int kPipes = 8;

}  // namespace

Result<std::unique_ptr<Card>> Card::Open(std::unique_ptr<gpu::Device> device, size_t cache_bytes) {
  auto card = std::make_unique<Card>(std::move(device), cache_bytes);
  for (int i = 0; i < kPipes; ++i) {
    BIREME_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Open(*card->device));
    card->pipes.push_back(std::move(pipe));
  }
  return card;
}

std::optional<int> Card::TensorShape(int set) const {
  return tensor_kernel ? ShapeFor(*tensor_kernel, set, info()) : std::nullopt;
}

std::optional<int> Card::ChannelShape(int set) const {
  return channel_kernel ? ShapeFor(gpu::Kernel::kChannel, set, info()) : std::nullopt;
}

Status Card::RunAlone(Share share, int shape, bool narrow, const RandomSource& random) {
  for (std::deque<Share> waiting = {share}; !waiting.empty();) {
    Flight flight(Plan::Take(waiting, shape, info(), narrow), pipes.front(), /*check_all=*/false);
    BIREME_RETURN_IF_ERROR(flight.Start(cache, random));
    BIREME_RETURN_IF_ERROR(flight.Finish());
  }
  return {};
}

}  // namespace bireme::offload
