#include "service/batcher/batcher.h"

#include <utility>

namespace bireme {

Batcher::Batcher(Options options, const std::function<Worker()>& make_worker)
    : options_(std::move(options)),
      queue_(options_.max_waiting, options_.max_slice),
      idle_workers_(options_.threads) {
  for (size_t i = 0; i < options_.threads; ++i) {
    threads_.emplace_back([this, worker = make_worker()] { Work(worker); });
  }
}

Batcher::~Batcher() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  work_waiting_.notify_all();
}

Status Batcher::Submit(Request& request) {
  Queue::Entry entry(request);  // Sorts the operations, outside the lock.
  {
    const std::scoped_lock lock(mutex_);
    const Time now = options_.now();
    if (!queue_.HasRoomFor(entry)) {
      return ResourceExhaustedError("the server is overloaded: ", queue_.size(),
                                    " operations are waiting, and its queue holds ",
                                    options_.max_waiting, "; try again after a pause");
    }
    if (queue_.WouldBeLate(entry, now)) {
      return DeadlineExceededError(
          "the server is overloaded: the call would wait past its deadline; try again after a "
          "pause, or allow more time");
    }
    queue_.Push(std::move(entry), now);
  }
  work_waiting_.notify_one();
  return {};
}

void Batcher::SubmitAgain(Request& request) {
  Queue::Entry entry(request);
  const std::scoped_lock lock(mutex_);
  queue_.Push(std::move(entry), options_.now());  // The calling worker looks at the queue next.
}

size_t Batcher::waiting() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

void Batcher::Work(const Worker& worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_waiting_.wait(lock, [this] { return queue_.size() > 0 || stopping_; });
    if (queue_.size() == 0) return;
    Queue::Slice slice = queue_.Take(options_.now(), idle_workers_--);
    const bool more = queue_.size() > 0;
    lock.unlock();
    if (more) work_waiting_.notify_one();

    if (!slice.operations().empty()) worker(slice.operations());
    slice.Finish();

    lock.lock();
    ++idle_workers_;
  }
}

}  // namespace bireme
