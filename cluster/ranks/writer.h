// Takes one file's answers to the disk. The caller's thread writes them, a second takes their
// checksums, and a third syncs them and saves checkpoints. One thread could not keep up with a GPU.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

#include "cluster/ranks/messages.h"
#include "cluster/ranks/thread_pool.h"

namespace bireme::cluster {

class Writer {
 public:
  static constexpr std::chrono::milliseconds kCheckpointInterval{500};

  // Is told of each checkpoint once it is on disk, or of the failure after which none is saved.
  using Listener = std::function<void(const Result<Checkpoint>&)>;

  // Nothing else may use the part while the writer lives.
  Writer(Part& part, Listener listener);

  // `text` is output up to `output_bytes`, and then rejects. `after` is the checkpoint that follows
  // it, but for the marks. Calls `released`, on another thread, when it no longer holds the text.
  Status Append(Body text, size_t output_bytes, Checkpoint after, std::function<void()> released);

  // Saves the checkpoint of all that was appended.
  void Close();

 private:
  void Save();

  Part& part_;
  const Listener listener_;
  bool failed_ = false;

  std::mutex mutex_;
  Checkpoint hashed_;

  ThreadPool hasher_{1};
  std::jthread saver_;
};

}  // namespace bireme::cluster
