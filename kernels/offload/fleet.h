// Spreads rows over the cards, and deals with whatever goes wrong on them.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "kernels/offload/options.h"
#include "kernels/offload/pipe_pool.h"

namespace bireme::offload {

// Thread-safe.
class Fleet {
 public:
  Fleet(std::vector<std::unique_ptr<Card>> cards, GpuOptions options)
      : cards_(std::move(cards)), options_(std::move(options)), pool_(cards_) {}

  // Fails if a task is left undone. A launch with a wrong result is void: its keys' tables are
  // built anew, and its rows run again, those to blame only once. A card that fails, or voids
  // launch after launch, is not used again, and its rows go to the others. Requires: see
  // Plan::Take.
  Status Run(std::vector<Share> shares, const RandomSource& random);

  // Wipes the key's tables.
  void Forget(const Key& key);

  // The rows that keep every card in service busy. Zero if none serves the set.
  size_t FullRows(int set, int primes) const;
  // Whether the key's tables are on the cards, or would push out no others.
  bool HasRoomFor(const Key& key) const;
  bool InService(const Card& card) const;
  bool backlogged() const { return pool_.backlogged(); }

  const std::vector<std::unique_ptr<Card>>& cards() const { return cards_; }
  const GpuOptions& options() const { return options_; }

 private:
  struct Sortie;

  // Puts back the rows that are to run again. Returns why others are not.
  Status Settle(Sortie& sortie, std::deque<Share>& waiting);

  std::vector<std::unique_ptr<Card>> cards_;
  GpuOptions options_;
  PipePool pool_;
};

}  // namespace bireme::offload
