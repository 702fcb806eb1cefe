// Spreads the rows of all callers over the cards, and deals with whatever goes wrong on them.
//
// A caller puts its rows in the backlog, and sleeps. Each pipe has a thread, which carries out the
// launches that it is given.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kernels/offload/backlog.h"
#include "kernels/offload/flight.h"
#include "kernels/offload/options.h"
#include "kernels/offload/table_cache.h"

namespace bireme::offload {

// Thread-safe.
class Fleet {
 public:
  Fleet(std::vector<std::unique_ptr<Card>> cards, GpuOptions options, RandomSource random);

  // Fails if a task is left undone. A launch with a wrong result is void: its keys' tables are
  // built anew, and its rows run again, those to blame only once. A card that fails, or voids
  // launch after launch, is not used again, and its rows go to the others.
  Status Run(std::vector<Share> shares);

  // The rows that keep every card in service busy. Zero if none serves the set.
  size_t FullRows(int set, int primes) const;
  // Whether several waves of such keys wait, beyond those that the cards have in hand.
  bool IsBacklogged(const Key& key) const;
  // Why each card that is out of service is so.
  std::vector<std::string> failures() const;

  TableCache& tables() { return tables_; }
  const std::vector<std::unique_ptr<Card>>& cards() const { return cards_; }
  const GpuOptions& options() const { return options_; }

 private:
  struct Launcher;

  // A card's part of what the lock guards.
  struct CardState {
    Card* card;
    Load load;
    std::vector<Launcher*> idle;
  };

  // A pipe's thread.
  struct Launcher {
    CardState* state;
    Pipe* pipe;
    std::unique_ptr<Plan> plan;
    std::condition_variable_any given;
    std::jthread thread;
  };

  // Of a share, after its launch. If it has neither of these, it is done.
  struct ShareOutcome {
    Share share;
    bool again = false;
    Status failure;
  };

  Result<TableCache::Held> BuildTables(const Key& key);
  bool CanRun(const Tables& tables) const;

  // Gives launches to idle pipes, the least loaded card first. Requires: the lock.
  void Dispatch();
  void Serve(Launcher& launcher, const std::stop_token& stop);
  std::vector<ShareOutcome> Launch(const Plan& plan, CardState& state, Pipe& pipe);
  void Unload(CardState& state, const Plan& plan);
  // Warns of a failure, or retires the card for it and makes it Unavailable.
  Status NoteOutcome(CardState& state, const Status& outcome);
  Status Retire(CardState& state, const std::string& why);

  const std::vector<std::unique_ptr<Card>> cards_;
  const GpuOptions options_;
  const RandomSource random_;

  mutable std::mutex mutex_;
  Backlog backlog_;
  std::vector<CardState> states_;
  std::vector<std::string> failures_;

  TableCache tables_;
  std::deque<Launcher> launchers_;
};

}  // namespace bireme::offload
