#include "service/batcher/queue.h"

#include <algorithm>

namespace bireme {
namespace {

// A dead request far down the queue holds its place, and its caller's memory, this long at most.
constexpr std::chrono::milliseconds kSweepInterval(20);

std::array<size_t, 3> KindOf(const Operation* operation) {
  const PreparedKey& key = *operation->key;
  return {key.public_key().bits, key.primes(), key.full_rows()};
}

}  // namespace

class Queue::Progress {
 public:
  explicit Progress(Request& request) : request_(request) {
    for (Operation& operation : request.operations) {
      if (operation.status.ok()) operations_.push_back(&operation);
    }
    std::ranges::stable_sort(operations_, {}, KindOf);
    unsettled_ = operations_.size();
  }

  // Sorted by kind.
  std::span<Operation* const> operations() const { return operations_; }

  bool NoteIfDead(Time now) {
    if (request_.cancelled) {
      failure_ = CancelledError("the request was cancelled");
    } else if (now >= request_.deadline) {
      failure_ = DeadlineExceededError(
          "the deadline passed while the request was waiting; allow more time, or send less");
    }
    return !failure_.ok();
  }

  void Settle(size_t count) {
    if (unsettled_.fetch_sub(count) != count) return;
    std::exchange(request_.done, nullptr)(failure_);
  }

 private:
  Request& request_;
  std::vector<Operation*> operations_;
  std::atomic<size_t> unsettled_;
  Status failure_;  // Written under the queue's lock, before the operations in question settle.
};

Queue::Entry::Entry(Request& request) : progress_(std::make_shared<Progress>(request)) {}

size_t Queue::Entry::size() const { return progress_->operations().size(); }

void Queue::Slice::Finish() {
  for (const auto& [progress, count] : std::exchange(settled_, {})) progress->Settle(count);
}

void Queue::Push(const Entry& entry) {
  size_ += entry.size();
  const std::span<Operation* const> all = entry.progress_->operations();
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::ranges::upper_bound(first, all.end(), KindOf(*first), {}, KindOf);
    Line& line = lines_[KindOf(*first)];
    Run run{.progress = entry.progress_, .waiting = {first, last}};
    (run.waiting.size() <= (*first)->key->full_rows() ? line.short_runs : line.long_runs)
        .push_back(std::move(run));
    first = last;
  }
}

Queue::Slice Queue::Take(Time now, size_t idle_workers) {
  auto turn = lines_.upper_bound(last_served_);
  if (turn == lines_.end()) turn = lines_.begin();
  last_served_ = turn->first;
  Line& line = turn->second;

  const Run& oldest = (line.short_runs.empty() ? line.long_runs : line.short_runs).front();
  const size_t full = oldest.waiting.front()->key->root().RowsPerCall(size_);
  // Two primes to a row fill the lanes with half the rows, at almost the full rate.
  const size_t half = CeilDivide(full, 2);
  const size_t wanted = size_ <= half * idle_workers ? half : full;
  Slice slice;
  line.short_runs_lead = !line.short_runs_lead;
  Fill(line.short_runs_lead ? line.short_runs : line.long_runs, wanted, now, slice);
  Fill(line.short_runs_lead ? line.long_runs : line.short_runs, wanted, now, slice);
  if (line.empty()) lines_.erase(turn);

  if (now >= next_sweep_) {
    DropAllDead(now, slice);
    next_sweep_ = now + kSweepInterval;
  }
  return slice;
}

bool Queue::DropIfDead(const Run& run, Time now, Slice& slice) {
  if (!run.progress->NoteIfDead(now)) return false;
  size_ -= run.waiting.size();
  slice.settled_.emplace_back(run.progress, run.waiting.size());
  return true;
}

void Queue::Fill(std::deque<Run>& runs, size_t wanted, Time now, Slice& slice) {
  while (!runs.empty() && slice.operations_.size() < wanted) {
    Run& run = runs.front();
    if (!DropIfDead(run, now, slice)) {
      const auto taken =
          run.waiting.first(std::min(run.waiting.size(), wanted - slice.operations_.size()));
      slice.operations_.insert(slice.operations_.end(), taken.begin(), taken.end());
      slice.settled_.emplace_back(run.progress, taken.size());
      size_ -= taken.size();
      run.waiting = run.waiting.subspan(taken.size());
      if (!run.waiting.empty()) return;
    }
    runs.pop_front();
  }
}

void Queue::DropAllDead(Time now, Slice& slice) {
  const auto dead = [&](const Run& run) { return DropIfDead(run, now, slice); };
  for (auto& [kind, line] : lines_) {
    std::erase_if(line.short_runs, dead);
    std::erase_if(line.long_runs, dead);
  }
  std::erase_if(lines_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace bireme
