#include "kernels/offload/fleet.h"

#include <algorithm>
#include <list>

namespace bireme::offload {
namespace {

// In a row. One corrupt table can void every launch in flight, so this is well above their number.
constexpr int kMostVoidLaunches = 32;

// The throughput kernel wins when there are many rows, and their keys fill at least half of its
// blocks. Requires: the card serves the set, and the longest share is first.
int ChooseShape(const std::deque<Share>& waiting, const PipePool::Lease& lease) {
  const Card& card = *lease.card;
  const int set = waiting.front().key->set;
  const std::optional<int> tensor = card.TensorShape(set);
  const std::optional<int> channel = card.ChannelShape(set);
  if (!tensor || !channel) return tensor.value_or(channel.value_or(0));

  const size_t enough = std::min(BlockRows(*tensor, card.info()) / 2, card.tensor_from);
  size_t rows = 0;
  for (const Share& share : waiting) rows += share.tasks.size() >= enough ? share.tasks.size() : 0;
  const bool many = rows + lease.rows_before >= card.tensor_from;
  return many && waiting.front().tasks.size() >= enough ? *tensor : *channel;
}

}  // namespace

// A flight and its pipe.
struct Fleet::Sortie {
  Sortie(Fleet& fleet, const PipePool::Lease& leased, std::deque<Share>& waiting,
         const RandomSource& random)
      : pool(fleet.pool_), lease(leased) {
    Plan plan = Plan::Take(waiting, ChooseShape(waiting, lease), lease.card->info(),
                           /*idle=*/lease.rows_before == 0);
    pool.Load(lease, plan.rows());
    flight = std::make_unique<Flight>(std::move(plan), *lease.pipe, fleet.options_.check_on_host);
    started = flight->Start(lease.card->cache, random);
  }
  Sortie(const Sortie&) = delete;

  ~Sortie() {
    flight.reset();
    pool.Release(lease);
  }

  PipePool& pool;
  PipePool::Lease lease;
  std::unique_ptr<Flight> flight;
  Status started;
};

Status Fleet::Run(std::vector<Share> shares, const RandomSource& random) {
  std::erase_if(shares, [](const Share& share) { return share.tasks.empty(); });
  std::ranges::stable_sort(shares, std::greater(), [](const Share& s) { return s.tasks.size(); });
  std::deque<Share> waiting(shares.begin(), shares.end());
  std::list<Sortie> flying;
  Status outcome;
  while (!waiting.empty() || !flying.empty()) {
    const std::optional<PipePool::Lease> lease =
        waiting.empty() ? std::nullopt : pool_.Acquire(waiting.front().key->set, flying.empty());
    if (lease) {
      flying.emplace_back(*this, *lease, waiting, random);
    } else if (flying.empty()) {
      return UnavailableError("no GPU is left in service; restart, or use --engine auto");
    } else {
      if (const Status settled = Settle(flying.front(), waiting); !settled.ok()) outcome = settled;
      flying.pop_front();
    }
  }
  return outcome;
}

Status Fleet::Settle(Sortie& sortie, std::deque<Share>& waiting) {
  Flight& flight = *sortie.flight;
  Card& card = *sortie.lease.card;
  const std::vector<Share>& shares = flight.plan().shares;
  const auto retire = [&](std::string_view why) {
    if (pool_.Retire(card)) options_.warn(Concat(why, "; it is out of service from now on"));
    waiting.insert(waiting.begin(), shares.begin(), shares.end());
    return Status();
  };
  // Its check may be what failed, so nothing that it has in flight can be trusted.
  if (!InService(card)) return retire("");

  const Status failure = sortie.started.ok() ? flight.Finish() : sortie.started;
  if (failure.ok()) {
    card.void_launches = 0;
    card.short_of_memory = false;
    return {};
  }
  const std::string what = Concat("GPU ", card.info().index, ": ", failure.message());
  if (failure.code() == Code::kUnavailable) return retire(what);
  if (failure.code() == Code::kResourceExhausted && !card.short_of_memory.exchange(true)) {
    options_.warn(what);
  }
  if (failure.code() != Code::kInternal) return {failure.code(), what};
  if (++card.void_launches == kMostVoidLaunches) {
    return retire(what + ", as in many launches before");
  }

  options_.warn(what + "; the launch is void, and its tables will be built anew");
  Status outcome;
  for (size_t i = 0; i < shares.size(); ++i) {
    Share share = shares[i];
    card.cache.Forget(*share.key);
    if (flight.Blames(i) && ++share.failures > 1) {
      outcome = WrongResultError();
    } else {
      waiting.push_back(share);
    }
  }
  return outcome;
}

void Fleet::Forget(const Key& key) {
  for (const auto& card : cards_) card->cache.Forget(key);
}

size_t Fleet::FullRows(int set, int primes) const {
  size_t rows = 0;
  for (const Card* card : pool_.InService()) {
    const std::optional<int> tensor = card->TensorShape(set);
    if (const std::optional<int> shape = tensor ? tensor : card->ChannelShape(set)) {
      rows += WaveRows(*shape, primes, card->info());
    }
  }
  return rows;
}

bool Fleet::InService(const Card& card) const {
  return std::ranges::count(pool_.InService(), &card) != 0;
}

bool Fleet::HasRoomFor(const Key& key) const {
  return std::ranges::all_of(cards_,
                             [&key](const auto& card) { return card->cache.HasRoomFor(key); });
}

}  // namespace bireme::offload
