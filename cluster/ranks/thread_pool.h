// Threads that take tasks in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bireme::cluster {

// When it is destroyed, the running tasks finish and the others are dropped.
class ThreadPool {
 public:
  // It gets its thread's number.
  using Task = std::function<void(size_t)>;

  explicit ThreadPool(size_t threads) {
    for (size_t i = 0; i < threads; ++i) {
      threads_.emplace_back([this, i](const std::stop_token& stop) {
        while (const Task task = Take(stop)) task(i);
      });
    }
  }
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  void Add(Task task) {
    {
      const std::scoped_lock lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    added_.notify_one();
  }

  // Waits for the tasks that have been added, and ends the threads.
  void Finish() {
    for (size_t i = 0; i < threads_.size(); ++i) Add(nullptr);
    for (std::jthread& thread : threads_) thread.join();
  }

 private:
  Task Take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return nullptr;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Task> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace bireme::cluster
