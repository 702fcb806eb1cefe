// Shares the pipes of all cards among the threads that call the engine.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/offload/card.h"

namespace bireme::offload {

// Thread-safe.
class PipePool {
 public:
  struct Lease {
    Card* card;
    Pipe* pipe;
    size_t rows_before;  // What the card was already working on.
    size_t rows = 0;     // See Load.
  };

  explicit PipePool(const std::vector<std::unique_ptr<Card>>& cards);

  // A pipe of the least loaded card that serves the set. Returns nothing if none is in service, or
  // if none is free and `wait` is false. A thread that holds a lease must not wait.
  std::optional<Lease> Acquire(int set, bool wait);
  // Counts these rows against the card, until the release.
  void Load(Lease& lease, size_t rows);
  void Release(const Lease& lease);

  // Takes the card out of service for good. Returns whether it was in service.
  bool Retire(const Card& card);
  std::vector<Card*> InService() const;

  // Whether a thread is waiting for a pipe: the cards have more work than they can take.
  bool backlogged() const;

 private:
  struct State {
    Card* card;
    std::vector<Pipe*> free_pipes;
    size_t rows = 0;
    bool in_service = true;
  };

  State& StateOf(const Card& card);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<State> states_;
  int waiting_ = 0;
};

}  // namespace bireme::offload
