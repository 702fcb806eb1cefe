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
      outputs_(inputs_.rows(), inputs_.width()) {}

Status Trial::Run(int shape, bool narrow, const RandomSource& random) {
  std::vector<Task> tasks = TasksFor(inputs_, outputs_);
  return card_.RunAlone({.key = &key_, .tasks = tasks}, shape, narrow, random);
}

}  // namespace bireme::offload
