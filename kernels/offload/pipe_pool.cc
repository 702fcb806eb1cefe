#include "kernels/offload/pipe_pool.h"

#include <algorithm>
#include <utility>

namespace bireme::offload {

PipePool::PipePool(const std::vector<std::unique_ptr<Card>>& cards) {
  for (const auto& card : cards) {
    State& state = states_.emplace_back(State{.card = card.get()});
    // The last is taken first, and the first already has its buffers.
    for (Pipe& pipe : card->pipes) state.free_pipes.insert(state.free_pipes.begin(), &pipe);
  }
}

std::optional<PipePool::Lease> PipePool::Acquire(int set, bool wait) {
  std::unique_lock lock(mutex_);
  while (true) {
    bool any = false;
    State* best = nullptr;
    for (State& state : states_) {
      if (!state.in_service || !state.card->Serves(set)) continue;
      any = true;
      if (!state.free_pipes.empty() && (best == nullptr || state.rows < best->rows)) best = &state;
    }
    if (best != nullptr) {
      Pipe* const pipe = best->free_pipes.back();
      best->free_pipes.pop_back();
      return Lease{.card = best->card, .pipe = pipe, .rows_before = best->rows};
    }
    if (!any || !wait) return std::nullopt;
    ++waiting_;
    changed_.wait(lock);
    --waiting_;
  }
}

void PipePool::Load(Lease& lease, size_t rows) {
  const std::scoped_lock lock(mutex_);
  lease.rows += rows;
  StateOf(*lease.card).rows += rows;
}

void PipePool::Release(const Lease& lease) {
  const std::scoped_lock lock(mutex_);
  State& state = StateOf(*lease.card);
  state.rows -= lease.rows;
  state.free_pipes.push_back(lease.pipe);
  changed_.notify_all();
}

bool PipePool::Retire(const Card& card) {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
  return std::exchange(StateOf(card).in_service, false);
}

std::vector<Card*> PipePool::InService() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Card*> cards;
  for (const State& state : states_) {
    if (state.in_service) cards.push_back(state.card);
  }
  return cards;
}

bool PipePool::backlogged() const {
  const std::scoped_lock lock(mutex_);
  return waiting_ > 0;
}

PipePool::State& PipePool::StateOf(const Card& card) {
  return *std::ranges::find(states_, &card, &State::card);
}

}  // namespace bireme::offload
