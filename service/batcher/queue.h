// The order in which waiting operations are served.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "service/batcher/request.h"

namespace bireme {

// Operations wait in one line per kind of key, since only keys of one kind fill the lanes together,
// and the kinds take turns. Within a kind, requests that fit one slice take turns with longer ones,
// so that a lone request does not wait for a whole batch. Otherwise the first to come is served
// first. Not thread-safe, but for Entry's constructor and Slice.
class Queue {
  using Kind = std::array<size_t, 3>;  // Bits, primes, and the rows that fill the engine.
  class Progress;

  // A request's operations of one kind that are still waiting.
  struct Run {
    std::shared_ptr<Progress> progress;
    std::span<Operation* const> waiting;
  };

 public:
  // A request, ready to be pushed.
  class Entry {
   public:
    explicit Entry(Request& request);
    size_t size() const;

   private:
    friend Queue;
    std::shared_ptr<Progress> progress_;
  };

  class Slice {
   public:
    std::span<Operation* const> operations() const { return operations_; }
    // Call once the operations are performed. Calls `done` of each request that this completes.
    void Finish();

   private:
    friend Queue;
    std::vector<Operation*> operations_;
    std::vector<std::pair<std::shared_ptr<Progress>, size_t>> settled_;  // Performed or dropped.
  };

  // The operations that are waiting.
  size_t size() const { return size_; }

  void Push(const Entry& entry);

  // Takes enough to fill the lanes, or less if that leaves a share for the other idle workers.
  // Drops dead requests on the way. Requires: size() > 0.
  Slice Take(Time now, size_t idle_workers);

 private:
  struct Line {
    std::deque<Run> short_runs;
    std::deque<Run> long_runs;
    bool short_runs_lead = false;  // Changes with every slice.

    bool empty() const { return short_runs.empty() && long_runs.empty(); }
  };

  // If the run's request is cancelled or late, moves it to the slice's account.
  bool DropIfDead(const Run& run, Time now, Slice& slice);
  void Fill(std::deque<Run>& runs, size_t wanted, Time now, Slice& slice);
  void DropAllDead(Time now, Slice& slice);

  std::map<Kind, Line> lines_;
  Kind last_served_;
  Time next_sweep_;
  size_t size_ = 0;
};

}  // namespace bireme
