#include "kernels/offload/flight.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <tuple>
#include <utility>

namespace bireme::offload {
namespace {

using gpu::Stage;

// One batch of the narrowest SIMD engine.
constexpr size_t kSampleRows = 4;

// Hands out the parts of a buffer, each on a cache line.
class Carver {
 public:
  size_t Take(size_t words) { return std::exchange(size_, size_ + CeilDivide(words, 32) * 32); }
  size_t size() const { return size_; }

 private:
  size_t size_ = 0;
};

}  // namespace

Flight::~Flight() {
  if (pending_) {  // It failed half-way.
    std::ignore = pipe_.stream().Zero(secret_);
    std::ignore = pipe_.stream().Wait(/*soon=*/false);
  }
  Wipe(pinned_);
}

Status Flight::Start(TableCache& cache, const RandomSource& random) {
  first_rows_ = {0};
  for (const Share& share : plan_.shares) {
    BIREME_ASSIGN_OR_RETURN(tables_.emplace_back(), cache.Get(*share.key, pipe_));
    first_rows_.push_back(first_rows_.back() + share.tasks.size());
  }
  BIREME_RETURN_IF_ERROR(LayOut());
  FillBlocksAndInputs();
  BIREME_RETURN_IF_ERROR(
      random(std::as_writable_bytes(std::span(OnHost(launch_.seed), gpu::kSeedWords))));
  BIREME_RETURN_IF_ERROR(random(std::as_writable_bytes(std::span(&sample_, 1))));
  sample_ = Declassify(sample_);  // Public: it has no bearing on any key.
  return Enqueue();
}

Status Flight::LayOut() {
  const gpu::Shape& shape = gpu::kShapes[plan_.shape];
  gpu::Launch& l = launch_;
  l = {.shape = plan_.shape,
       .warps = plan_.warps,
       .near = plan_.near,
       .layout = plan_.shares.front().key->layout,
       .rows = static_cast<int>(plan_.rows()),
       .block_seats = shape.RowsFor(plan_.warps)};
  for (const Share& share : plan_.shares) {
    l.exponent_bits = std::max(l.exponent_bits, share.key->exponent_bits);
    l.block_count += static_cast<int>(CeilDivide(share.tasks.size(), l.block_seats));
  }

  Carver buffer;
  const size_t blocks = buffer.Take(l.block_count * sizeof(gpu::Block) / sizeof(uint32_t));
  const size_t seed = buffer.Take(gpu::kSeedWords);
  const size_t inputs = buffer.Take(l.rows * l.layout.words);
  const size_t passed = buffer.Take(1);
  const size_t outputs = buffer.Take(l.rows * (l.layout.words + 1));
  BIREME_ASSIGN_OR_RETURN(pinned_, pipe_.Reserve(gpu::Place::kPinned, buffer.size()));
  const size_t bases = buffer.Take(l.number_size());
  const size_t random = buffer.Take(l.number_size());
  const size_t sums = buffer.Take(2 * l.layout.primes * l.number_size());
  const size_t results = buffer.Take(l.number_size() + l.seats());
  const size_t far = buffer.Take(l.block_count * l.layout.primes * l.warps *
                                 (shape.entries() - l.near) * shape.entry_words());
  const size_t verdicts = buffer.Take(l.rows);
  BIREME_ASSIGN_OR_RETURN(const auto device, pipe_.Reserve(gpu::Place::kDevice, buffer.size()));

  secret_ = device.first(verdicts);
  uint32_t* const start = device.data();
  l.blocks = reinterpret_cast<const gpu::Block*>(start + blocks);
  l.seed = start + seed;
  l.inputs = start + inputs;
  l.passed = start + passed;
  l.outputs = start + outputs;
  l.bases = start + bases;
  l.random = start + random;
  l.sums = start + sums;
  l.results = start + results;
  l.far = start + far;
  l.verdicts = start + verdicts;
  return {};
}

void Flight::FillBlocksAndInputs() {
  const size_t words = launch_.layout.words;
  const gpu::Block* next = launch_.blocks;
  for (size_t s = 0; s < plan_.shares.size(); ++s) {
    const Key& key = *plan_.shares[s].key;
    gpu::Block block{};
    for (int pass = 0; pass < key.passes(); ++pass) {
      block.tables[pass] = (*tables_[s])[pass]->words().data();
      block.steps[pass] = static_cast<int>(key.schedules[pass].size());
    }
    const auto end = static_cast<int>(first_rows_[s + 1]);
    for (auto row = static_cast<int>(first_rows_[s]); row < end; row += launch_.block_seats) {
      block.first_row = row;
      block.rows = std::min(launch_.block_seats, end - row);
      std::memcpy(OnHost(next++), &block, sizeof block);
    }
    for (size_t row = first_rows_[s]; const Task& task : plan_.shares[s].tasks) {
      WriteHalfWords(task.input, {OnHost(launch_.inputs) + row++ * words, words});
    }
  }
  *OnHost(launch_.passed) = plan_.shares.front().key->checked() ? 0 : launch_.rows;
}

Status Flight::Enqueue() {
  gpu::Stream& stream = pipe_.stream();
  pending_ = true;
  BIREME_RETURN_IF_ERROR(stream.Copy({pinned_.data(), OnHost(launch_.outputs)}, secret_.data()));
  for (const Stage stage : {Stage::kPack, Stage::kOperate, Stage::kRecombine, Stage::kReencrypt,
                            Stage::kVerify, Stage::kUnpack}) {
    const bool checks = stage == Stage::kReencrypt || stage == Stage::kVerify;
    if (checks && !plan_.shares.front().key->checked()) continue;
    BIREME_RETURN_IF_ERROR(stream.Run(stage, launch_));
  }
  BIREME_RETURN_IF_ERROR(stream.Copy({launch_.passed, launch_.bases}, OnHost(launch_.passed)));
  return stream.Zero(secret_);
}

Status Flight::Finish() {
  gpu::Stream& stream = pipe_.stream();
  BIREME_RETURN_IF_ERROR(stream.Wait(gpu::kShapes[plan_.shape].kernel == gpu::Kernel::kChannel));
  pending_ = false;

  // Public: only a fault makes this fewer than all, and the caller is told of it.
  if (std::cmp_not_equal(Declassify(*OnHost(launch_.passed)), launch_.rows)) {
    BIREME_ASSIGN_OR_RETURN(failed_rows_, stream.FailedRows(launch_));
    return InternalError(failed_rows_.size(), " of ", launch_.rows, " rows failed their check");
  }
  failed_rows_ = RowsWithWrongTags();
  if (!failed_rows_.empty()) {
    return InternalError(failed_rows_.size(), " of ", launch_.rows, " rows changed on their way");
  }
  BIREME_RETURN_IF_ERROR(CheckOnHost());

  for (size_t row = 0; const Share& share : plan_.shares) {
    for (Task& task : share.tasks) {
      ReadHalfWords(OutputOf(row++), task.output);
      task.done = true;
    }
  }
  return {};
}

bool Flight::Blames(size_t share) const {
  const auto first = std::ranges::lower_bound(failed_rows_, first_rows_[share]);
  return failed_rows_.empty() ||
         (first != failed_rows_.end() && std::cmp_less(*first, first_rows_[share + 1]));
}

std::span<const uint32_t> Flight::OutputOf(size_t row) const {
  const size_t words = launch_.layout.words;
  return {OnHost(launch_.outputs) + row * (words + 1), words};
}

std::vector<int> Flight::RowsWithWrongTags() const {
  std::vector<int> wrong;
  for (int row = 0; const Share& share : plan_.shares) {
    for (const Task& task : share.tasks) {
      const std::span<const uint32_t> output = OutputOf(row);
      uint32_t tag = std::reduce(output.begin(), output.end());
      for (const Word word : task.input) tag += static_cast<uint32_t>(word + (word >> 32));
      // Public: only a fault makes them differ, and the caller is told of it.
      if (!Declassify(Equal(tag, *std::to_address(output.end())))) wrong.push_back(row);
      ++row;
    }
  }
  return wrong;
}

Status Flight::CheckOnHost() const {
  const size_t picked = sample_ % launch_.rows;
  for (size_t s = 0; s < plan_.shares.size(); ++s) {
    const auto [key, tasks, failures] = plan_.shares[s];
    const bool sampled = first_rows_[s] <= picked && picked < first_rows_[s + 1];
    if (!key->checked() || !(check_all_ || sampled)) continue;

    Batch results(check_all_ ? tasks.size() : std::min(tasks.size(), kSampleRows),
                  key->n.words().size());
    const auto task_of = [&, count = tasks.size()](size_t i) {
      return ((sampled ? picked - first_rows_[s] : 0) + i) % count;
    };
    for (size_t i = 0; i < results.rows(); ++i) {
      ReadHalfWords(OutputOf(first_rows_[s] + task_of(i)), results.row(i));
    }
    BIREME_ASSIGN_OR_RETURN(const Batch reencrypted, key->encrypt->Run(results));
    Choice agree = Choice::True();
    for (size_t i = 0; i < results.rows(); ++i) {
      agree &=
          Equal(reencrypted.row(i), tasks[task_of(i)].input) & LessThan(results.row(i), key->n);
    }
    // Public: only a fault makes this false, and the caller is told of it.
    if (!Declassify(agree)) return UnavailableError("its check passed a wrong result");
  }
  return {};
}

}  // namespace bireme::offload
