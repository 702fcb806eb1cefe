#include "kernels/offload/fleet.h"

#include <algorithm>
#include <utility>

namespace bireme::offload {

// What a caller waits for. The fleet's lock guards it.
struct Order {
  // The share's rows are done, or else are to run `again`, or else have failed.
  void Settle(const Share& share, bool again, const Status& failure = {}) {
    if (again) returned.push_back(share);
    if (!failure.ok()) outcome = failure;
    rows -= share.tasks.size();
    if (rows == 0) settled.notify_one();
  }

  size_t rows = 0;
  std::vector<Share> returned;
  Status outcome;
  std::condition_variable settled;
};

namespace {

// In a row. One corrupt table can void every launch in flight, so this is well above their number.
constexpr int kMostVoidLaunches = 32;
// With fewer waiting, the cores are better spent on feeding the cards than on computing.
constexpr size_t kBacklogWaves = 3;

Status NoGpuError() {
  return UnavailableError("no GPU is left in service; restart, or use --engine auto");
}

}  // namespace

Fleet::Fleet(std::vector<std::unique_ptr<Card>> cards, GpuOptions options, RandomSource random)
    : cards_(std::move(cards)),
      options_(std::move(options)),
      random_(std::move(random)),
      backlog_(cards_.size()),
      tables_(options_.cache_bytes, std::bind_front(&Fleet::BuildTables, this)) {
  for (const auto& card : cards_) states_.push_back({.card = card.get()});
  for (CardState& state : states_) {
    for (Pipe& pipe : state.card->pipes) {
      Launcher& launcher = launchers_.emplace_back();
      launcher.state = &state;
      launcher.pipe = &pipe;
      launcher.thread = std::jthread([&](const std::stop_token& stop) { Serve(launcher, stop); });
      state.idle.push_back(&launcher);
    }
  }
}

Status Fleet::Run(std::vector<Share> shares) {
  std::erase_if(shares, [](const Share& share) { return share.tasks.empty(); });
  Status outcome;
  while (!shares.empty()) {
    // As many keys at a time as the cache has room for.
    std::vector<std::pair<Share, TableCache::Held>> ready;
    while (!shares.empty() && (ready.empty() || !tables_.over_limit())) {
      const Share share = shares.back();
      Result<TableCache::Held> held = tables_.Get(*share.key);
      if (held.ok() && !CanRun(**held)) {
        tables_.Forget(*share.key);
        continue;
      }
      shares.pop_back();
      if (held.ok()) {
        ready.emplace_back(share, *std::move(held));
      } else {
        outcome = held.status();
      }
    }

    Order order;
    std::unique_lock lock(mutex_);
    for (auto& [share, held] : ready) {
      share.tables = held.get();
      share.order = &order;
      order.rows += share.tasks.size();
      if (CanRun(*held)) {
        backlog_.Push(share);
      } else {
        order.Settle(share, /*again=*/true);
      }
    }
    Dispatch();
    order.settled.wait(lock, [&order] { return order.rows == 0; });
    if (!order.outcome.ok()) outcome = order.outcome;
    shares.insert(shares.end(), order.returned.begin(), order.returned.end());
  }
  return outcome;
}

Result<TableCache::Held> Fleet::BuildTables(const Key& key) {
  if (FullRows(key.set, key.layout.primes) == 0) return NoGpuError();
  BIREME_ASSIGN_OR_RETURN(const HostTables built, key.BuildTables());
  auto tables = std::make_shared<Tables>();
  Status failure = NoGpuError();
  for (CardState& state : states_) {
    if (!state.card->in_service || !state.card->Fastest(key.set)) continue;
    const Status uploaded = NoteOutcome(state, state.card->Upload(built, *tables));
    if (!uploaded.ok() && uploaded.code() != Code::kUnavailable) failure = uploaded;
  }
  if (tables->on.empty()) return failure;
  return tables;
}

bool Fleet::CanRun(const Tables& tables) const {
  return std::ranges::any_of(cards_, [&tables](const auto& card) {
    return card->in_service && tables.on.contains(card.get());
  });
}

void Fleet::Dispatch() {
  std::vector<CardState*> open;
  for (CardState& state : states_) {
    if (state.card->in_service) open.push_back(&state);
  }
  while (backlog_.rows() > 0 && !open.empty()) {
    const auto least =
        std::ranges::min_element(open, {}, [](const CardState* s) { return s->load.waves; });
    CardState& state = **least;
    std::optional<Plan> plan;
    if (!state.idle.empty()) plan = backlog_.Take(*state.card, state.load);
    if (!plan) {
      open.erase(least);
      continue;
    }
    state.load.rows += plan->rows;
    state.load.waves += plan->waves();
    Launcher& launcher = *state.idle.back();
    state.idle.pop_back();
    launcher.plan = std::make_unique<Plan>(*std::move(plan));
    launcher.given.notify_one();
  }
}

void Fleet::Serve(Launcher& launcher, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (launcher.given.wait(lock, stop, [&launcher] { return launcher.plan != nullptr; })) {
    const std::unique_ptr<Plan> plan = std::move(launcher.plan);
    lock.unlock();
    const std::vector<ShareOutcome> outcomes = Launch(*plan, *launcher.state, *launcher.pipe);

    lock.lock();
    for (const ShareOutcome& each : outcomes)
      each.share.order->Settle(each.share, each.again, each.failure);
    launcher.state->idle.push_back(&launcher);
    Dispatch();
  }
}

std::vector<Fleet::ShareOutcome> Fleet::Launch(const Plan& plan, CardState& state, Pipe& pipe) {
  Card& card = *state.card;
  Flight flight(plan, card, pipe, options_);
  Status outcome = NoteOutcome(state, flight.Compute(random_));
  Unload(state, plan);  // The card can go on while the results are checked here.
  // A retired card's check may be what failed, so nothing that it has in flight can be trusted.
  if (outcome.ok()) outcome = card.in_service ? NoteOutcome(state, flight.Release()) : NoGpuError();
  if (outcome.ok()) {
    card.void_launches = 0;
    card.short_of_memory = false;
  }

  std::vector<ShareOutcome> outcomes;
  for (size_t i = 0; i < plan.shares.size(); ++i) {
    ShareOutcome& each = outcomes.emplace_back(ShareOutcome{.share = plan.shares[i]});
    if (outcome.code() == Code::kInternal) {
      tables_.Forget(*each.share.key);
      each.again = !flight.Blames(i) || ++each.share.failures == 1;
      if (!each.again) each.failure = WrongResultError();
    } else if (outcome.code() == Code::kUnavailable) {
      each.again = true;
    } else {
      each.failure = outcome;
    }
  }
  return outcomes;
}

void Fleet::Unload(CardState& state, const Plan& plan) {
  const std::scoped_lock lock(mutex_);
  state.load.rows -= plan.rows;
  state.load.waves = state.load.rows == 0 ? 0 : state.load.waves - plan.waves();
  Dispatch();
}

Status Fleet::NoteOutcome(CardState& state, const Status& outcome) {
  if (outcome.ok()) return {};
  Card& card = *state.card;
  Status named = About(Concat("GPU ", card.info().index), outcome);
  if (outcome.code() == Code::kUnavailable) return Retire(state, named.message());
  if (outcome.code() == Code::kInternal) {
    if (++card.void_launches >= kMostVoidLaunches) {
      return Retire(state, named.message() + ", as in many launches before");
    }
    options_.warn(named.message() + "; the launch is void, and its tables will be built anew");
  }
  if (outcome.code() == Code::kResourceExhausted && !card.short_of_memory.exchange(true)) {
    options_.warn(named.message());
  }
  return named;
}

Status Fleet::Retire(CardState& state, const std::string& why) {
  std::unique_lock lock(mutex_);
  if (state.card->in_service.exchange(false)) {
    failures_.push_back(why);
    // Their callers find out whether another card can take them.
    for (const Share& share : backlog_.TakeAll()) share.order->Settle(share, /*again=*/true);
    lock.unlock();
    options_.warn(why + "; it is out of service from now on");
  }
  return NoGpuError();
}

size_t Fleet::FullRows(int set, int primes) const {
  size_t rows = 0;
  for (const auto& card : cards_) {
    const std::optional<Tuning>& fastest = card->Fastest(set);
    if (card->in_service && fastest) rows += WaveRows(fastest->shape, primes, card->info());
  }
  return rows;
}

bool Fleet::IsBacklogged(const Key& key) const {
  const size_t full = FullRows(key.set, key.layout.primes);
  const std::scoped_lock lock(mutex_);
  return backlog_.rows() > kBacklogWaves * full;
}

std::vector<std::string> Fleet::failures() const {
  const std::scoped_lock lock(mutex_);
  return failures_;
}

}  // namespace bireme::offload
