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
    // A request that would take the queue past this many operations is refused, unless the queue is
    // empty: every request can be served in the end.
    size_t max_waiting = size_t{1} << 15;
    std::function<Time()> now = std::chrono::steady_clock::now;
  };

  Batcher(Options options, const std::function<Worker()>& make_worker);
  // Finishes the requests that were accepted.
  ~Batcher();

  // Never blocks. It either refuses, or has a worker call request.done exactly once, until which
  // the request must live. Operations whose status is a failure already are left out. Requires:
  // some other operation remains.
  Status Submit(Request& request);

 private:
  void Work(const Worker& worker);

  const Options options_;
  std::mutex mutex_;
  std::condition_variable work_waiting_;
  Queue queue_;
  size_t idle_workers_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace bireme
