// A key and rows that a card runs at start-up, to be tested or timed.
#pragma once

#include <vector>

#include "kernels/offload/card.h"

namespace bireme::offload {

// Numbers that look random, and are the same in every run.
Batch ArbitraryRows(size_t rows, size_t bits);
// The set's longest. It has no factor in common with base b.
Nat ArbitraryModulus(int set);

class Trial {
 public:
  Trial(Card& card, Key key, Batch inputs);
  Trial(const Trial&) = delete;
  ~Trial() { card_.cache.Forget(key_); }

  // See Card::RunAlone.
  Status Run(int shape, bool narrow, const RandomSource& random);

  const Batch& inputs() const { return inputs_; }
  const Batch& outputs() const { return outputs_; }

 private:
  Card& card_;
  Key key_;
  Batch inputs_;
  Batch outputs_;
};

}  // namespace bireme::offload
