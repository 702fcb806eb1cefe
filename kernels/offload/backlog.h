// The rows of all callers that wait for a card, and which of them its next launch takes.
//
// A block serves one key, and takes as long for one row as for a full load. So while a card has
// work in hand, rows wait until their key can fill a block, but only while a few waves pass them.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "kernels/offload/card.h"

namespace bireme::offload {

// What a card is working on.
struct Load {
  size_t rows = 0;
  double waves = 0;  // See Plan::waves.
};

// Not thread-safe.
class Backlog {
 public:
  // A card with this many waves in hand takes no more.
  static constexpr double kMostWaves = 3;
  // The waves, for each card, that may pass a row while it waits for its block to fill.
  static constexpr double kMostWavesPassing = 4;

  explicit Backlog(size_t cards) : patience_(kMostWavesPassing * static_cast<double>(cards)) {}

  size_t rows() const { return rows_; }

  // Requires: it has tasks and tables.
  void Push(const Share& share);
  // Nothing if the card has no tables for the rows that wait, or would do better to wait for more.
  std::optional<Plan> Take(const Card& card, const Load& load);
  std::vector<Share> TakeAll();

 private:
  struct Waiting {
    Share share;
    uint64_t number;  // In the order of arrival.
    double due;       // When `launched_` passes this, it waits no longer.
  };
  // One key's.
  struct Line {
    const Key& key() const { return *waiting.front().share.key; }

    std::deque<Waiting> waiting;
    size_t rows = 0;
  };
  // The rows of a line that a launch may take.
  struct Offer {
    Line* line;
    size_t rows;
  };

  // These require lines of like keys, the oldest first.
  std::vector<Offer> Offers(std::span<Line* const> lines, const Card& card, const Load& load) const;
  Plan Fill(std::vector<Offer> offers, const Card& card, const Load& load);

  const double patience_;
  std::unordered_map<const Tables*, Line> lines_;
  size_t rows_ = 0;
  uint64_t arrivals_ = 0;
  double launched_ = 0;  // In waves.
};

}  // namespace bireme::offload
