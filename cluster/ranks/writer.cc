#include "cluster/ranks/writer.h"

#include <condition_variable>

namespace bireme::cluster {

Writer::Writer(Part& part, Listener listener)
    : part_(part), listener_(std::move(listener)), hashed_(part.checkpoint()) {
  saver_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (
        !stopped.wait_for(lock, stop, kCheckpointInterval, [&] { return stop.stop_requested(); })) {
      Save();
    }
  });
}

Status Writer::Append(Body text, size_t output_bytes, Checkpoint after,
                      std::function<void()> released) {
  const std::string_view output = std::string_view(*text).substr(0, output_bytes);
  const std::string_view rejects = std::string_view(*text).substr(output_bytes);
  BIREME_RETURN_IF_ERROR(part_.Write(output, rejects));
  hasher_.Add([=, this, text = std::move(text), after = std::move(after),
               released = std::move(released)](size_t /*thread*/) mutable {
    part_.AddToHash(output, rejects, after);
    text.reset();
    released();
    const std::scoped_lock lock(mutex_);
    hashed_ = std::move(after);
  });
  return {};
}

void Writer::Close() {
  hasher_.Finish();
  saver_.request_stop();
  saver_.join();
  Save();
}

// What has been hashed has been written, so the sync covers all that the checkpoint describes.
void Writer::Save() {
  std::unique_lock lock(mutex_);
  const Checkpoint checkpoint = hashed_;
  lock.unlock();
  const Checkpoint& saved = part_.checkpoint();
  if (failed_ ||
      (checkpoint.done == saved.done && checkpoint.content_offset == saved.content_offset)) {
    return;
  }
  const Status status = part_.Save(checkpoint);
  failed_ = !status.ok();
  listener_(failed_ ? Result<Checkpoint>(status) : checkpoint);
}

}  // namespace bireme::cluster
