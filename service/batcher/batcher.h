// Merges the operations of all callers into slices that fill an engine's lanes.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "service/batcher/queue.h"

namespace bireme {

// A free worker takes what is waiting at once, so slices grow with load and an idle service adds no
// delay. Thread-safe.
class Batcher {
 public:
  // Called by one worker thread alone, so it may keep state such as a Blinder.
  using Worker = std::function<void(std::span<Operation* const>)>;

  struct Options {
    size_t threads = 1;
    size_t max_waiting = size_t{1} << 15;  // In operations.
    size_t max_slice = SIZE_MAX;  // Less than fills the engine, if that merges its callers' rows.
    std::function<Time()> now = std::chrono::steady_clock::now;
  };

  Batcher(Options options, const std::function<Worker()>& make_worker);
  // Finishes the requests that were accepted.
  ~Batcher();

  // Never blocks. It either refuses, or has a worker call request.done exactly once, until which
  // the request must live. A refusal is ResourceExhausted if the queue has no room, and
  // DeadlineExceeded if the request would wait too long. Operations that have no key, or whose
  // status is a failure already, are left out. Requires: some other operation remains.
  Status Submit(Request& request);
  // The same, from request.done, for a request that has more to do. It is never refused.
  void SubmitAgain(Request& request);

  size_t waiting() const;

 private:
  void Work(const Worker& worker);

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable work_waiting_;
  Queue queue_;
  size_t idle_workers_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace bireme
