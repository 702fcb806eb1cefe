// The output folder, which belongs to one job. Until that is complete, all its files are in the
// work folder, so that no output can be seen in part.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cluster/job/manifest.h"

namespace bireme::cluster {

class Folder {
 public:
  // Makes the folder if need be. Fails at once if a job is running in it.
  static Result<std::unique_ptr<Folder>> Claim(const std::string& out);

  explicit Folder(std::string out) : out_(std::move(out)) {}
  Folder(const Folder&) = delete;
  // Unless work was begun and is unfinished, leaves no trace.
  ~Folder();

  // Fails unless the folder is free for this job, or holds its unfinished work. Returns how far
  // each input had got.
  Result<std::vector<Checkpoint>> Examine(const Settings& settings, std::span<const Input> inputs);

  // From here on the folder is this job's. Requires: Examine has passed.
  Status Begin(const Settings& settings, std::span<const Input> inputs);

  // Puts the outputs and the rejects in their places, and last of all the manifest.
  Status Publish(const Settings& settings, const Keyring& keyring, std::span<const Input> inputs,
                 std::span<const Checkpoint> done);

  // Says that the job is complete, so that its work folder can go.
  void Tidy() { complete_ = true; }

  bool resumed() const { return resumed_; }

 private:
  std::string Path(std::string_view name) const { return Concat(out_, "/", name); }
  std::string WorkPath(std::string_view name) const {
    return Concat(out_, "/", kWorkFolder, "/", name);
  }

  // Undoes the part of Publish that the last run did before it ended.
  Status Unpublish(std::span<const Input> inputs) const;
  Status CheckFree(std::span<const Input> inputs) const;
  Result<Mark> GatherRejects(std::span<const Checkpoint> done) const;

  std::string out_;
  bool made_ = false;
  Descriptor lock_;
  bool resumed_ = false;
  bool complete_ = false;
};

// Fails if two outputs would have one name.
Status CheckOutputNames(std::span<const Input> inputs);

}  // namespace bireme::cluster
