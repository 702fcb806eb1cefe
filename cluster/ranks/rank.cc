#include "cluster/ranks/rank.h"

#include <algorithm>

namespace bireme::cluster {
namespace {

// Workers that are idle for this long need more files to be read at once, as a GPU's do.
constexpr auto kHunger = std::chrono::milliseconds(50);

// These bound a rank's memory.
constexpr size_t kMaxOwnFiles = 16;
constexpr size_t kMaxOthersFiles = 2;
constexpr size_t kMaxDecompressorBytes = size_t{24} << 20;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace

Rank::Rank(const Job& job, const Computation& computation, Mailbox& mailbox,
           Coordinator* coordinator, PrimeRanks* prime_ranks)
    : job_(job),
      computation_(computation),
      mailbox_(mailbox),
      coordinator_(coordinator),
      prime_ranks_(prime_ranks),
      budget_(computation.memory_scale()),
      crew_(job, computation, mailbox) {}

Rank::~Rank() {
  for (const auto& [file, conveyor] : conveyors_) conveyor->RequestStop();
  conveyors_.clear();
  if (prime_ranks_ != nullptr) prime_ranks_->Disconnect();
}

Result<int> Rank::Run(const Interrupted& interrupted) {
  bool stopping = false;
  while (true) {
    if (!stopping && interrupted()) {
      stopping = true;
      mailbox_.Fail(CancelledError("stopped"));
    }
    std::erase_if(conveyors_, [](const auto& entry) { return entry.second->idle(); });
    AskForChunks();
    if (WantsAnotherFile()) {
      asked_for_file_ = true;
      mailbox_.Post(0, NeedFile());
    }
    BIREME_ASSIGN_OR_RETURN(const std::optional<Letter> letter, mailbox_.Receive());
    if (!letter) continue;
    if (const auto* const end = std::get_if<End>(&letter->message)) return end->exit_status;
    Deliver(*letter);
  }
}

void Rank::Deliver(const Letter& letter) {
  const int from = letter.peer;
  const auto to_coordinator = [&](const auto& message) {
    if (coordinator_ != nullptr) coordinator_->Handle(from, message);
  };
  std::visit(
      Overloaded{
          [&](const NeedFile& need) { to_coordinator(need); },
          [&](const Report& report) { to_coordinator(report); },
          [&](const Failure& failure) { to_coordinator(failure); },
          [&](const Assignment& assignment) { Join(assignment); },
          [&](const Ask& ask) { Serve(from, ask); },
          [&](const Work& work) { Take(work, letter.body); },
          [&](const Drained& drained) { supplies_.erase(drained.file); },
          [&](const Done& done) {
            const auto found = conveyors_.find(done.file);
            if (found != conveyors_.end()) found->second->Accept(done, letter.body);
          },
          [&](const PowerWanted& wanted) { prime_ranks_->Handle(from, wanted, letter.body); },
          [&](const PowerFound& found) { prime_ranks_->Handle(from, found, letter.body); },
          [](const auto& /*of the handshake*/) {},
      },
      letter.message);
}

void Rank::Join(const Assignment& assignment) {
  asked_for_file_ = false;
  last_fed_ = Clock::now();
  const auto shared = std::make_shared<const Assignment>(assignment);
  supplies_[assignment.file] = {.assignment = shared};
  if (assignment.owner != mailbox_.rank()) return;
  conveyors_[assignment.file] =
      std::make_unique<Conveyor>(Conveyor::Context{.job = job_,
                                                   .mailbox = mailbox_,
                                                   .budget = budget_,
                                                   .result_bytes = computation_.result_bytes},
                                 shared);
}

void Rank::Take(const Work& work, const Body& text) {
  if (work.asked_for) {
    Supply& supply = supplies_.at(work.file);
    --supply.asked;
    crew_.Add(work, text, supply.assignment);
  } else if (const auto found = conveyors_.find(work.file); found != conveyors_.end()) {
    crew_.Add(work, text, found->second->assignment());
  }
}

void Rank::Serve(int from, const Ask& ask) {
  const auto found = conveyors_.find(ask.file);
  if (found == conveyors_.end() || !found->second->Serve(from, ask)) {
    mailbox_.Post(from, Drained{.file = ask.file});
  }
}

// Each file is asked for its share of what the crew lacks, so one that stalls keeps none from it.
void Rank::AskForChunks() {
  const size_t share = CeilDivide(crew_.appetite(), std::max<size_t>(supplies_.size(), 1));
  for (auto& [file, supply] : supplies_) {
    for (; supply.asked < share; ++supply.asked) {
      mailbox_.Post(supply.assignment->owner, crew_.AskFor(file));
    }
  }
}

bool Rank::WantsAnotherFile() {
  if (!crew_.has_idle_worker()) last_fed_ = Clock::now();
  if (asked_for_file_ || crew_.appetite() == 0 || conveyors_.size() >= kMaxOwnFiles) return false;
  if (supplies_.empty()) return true;

  size_t others = 0;
  size_t memory = 0;
  for (const auto& [file, supply] : supplies_) {
    const bool own = supply.assignment->owner == mailbox_.rank();
    others += own ? 0 : 1;
    memory += own ? supply.assignment->layout.decompressor_bytes : 0;
  }
  return Clock::now() - last_fed_ > kHunger && supplies_.size() <= computation_.threads &&
         others < kMaxOthersFiles && memory < kMaxDecompressorBytes;
}

}  // namespace bireme::cluster
