#include "kernels/offload/trial.h"

#include <random>
#include <utility>

namespace bireme::offload {

Batch ArbitraryRows(size_t rows, size_t bits) {
  std::mt19937_64 generator(bits);
  Batch batch(rows, WordsFor(bits));
  for (size_t i = 0; i < rows; ++i) {
    for (Word& word : batch.row(i)) word = generator();
    batch.row(i).back() >>= batch.width() * kWordBits - bits;
  }
  return batch;
}

Nat ArbitraryModulus(int set) {
  const size_t bits = rns::kSets[set].prime_bits;
  Nat modulus = Nat::FromWords(ArbitraryRows(1, bits).row(0), bits);
  modulus.words().front() |= 1;
  modulus.words().back() |= Word{1} << (bits - 1) % kWordBits;
  return modulus;
}

Trial::Trial(Card& card, Key key, Batch inputs)
    : card_(card),
      key_(std::move(key)),
      inputs_(std::move(inputs)),
      outputs_(inputs_.rows(), inputs_.width()),
      tasks_(TasksFor(inputs_, outputs_)) {}

Status Trial::Run(const Tuning& tuning, bool narrow, const RandomSource& random) {
  for (Share share{.key = &key_, .tasks = tasks_, .tables = &tables_}; !share.tasks.empty();) {
    const Plan plan(tuning, key_.layout.primes, card_.info(), std::array{share.tasks.size()},
                    narrow);
    BIREME_RETURN_IF_ERROR(Launch(plan, share, random, nullptr));
  }
  return {};
}

Result<StageSeconds> Trial::Time(const Plan& plan, const RandomSource& random) {
  Share share{.key = &key_, .tasks = tasks_, .tables = &tables_};
  StageSeconds seconds{};
  BIREME_RETURN_IF_ERROR(Launch(plan, share, random, &seconds));
  return seconds;
}

Status Trial::Launch(Plan plan, Share& share, const RandomSource& random, StageSeconds* seconds) {
  if (tables_.on.empty()) {
    BIREME_ASSIGN_OR_RETURN(const HostTables built, key_.BuildTables());
    BIREME_RETURN_IF_ERROR(card_.Upload(built, tables_));
  }
  plan.Add(share);
  Flight flight(plan, card_, card_.pipes.front(), GpuOptions());
  BIREME_RETURN_IF_ERROR(flight.Compute(random, seconds));
  return flight.Release();
}

}  // namespace bireme::offload
