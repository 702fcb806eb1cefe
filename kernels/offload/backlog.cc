#include "kernels/offload/backlog.h"

#include <algorithm>
#include <utility>

namespace bireme::offload {

void Backlog::Push(const Share& share) {
  Line& line = lines_[share.tables];
  line.waiting.push_back({.share = share, .number = arrivals_++, .due = launched_ + patience_});
  line.rows += share.tasks.size();
  rows_ += share.tasks.size();
}

std::optional<Plan> Backlog::Take(const Card& card, const Load& load) {
  if (load.waves >= kMostWaves) return std::nullopt;
  std::vector<Line*> lines;
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): they are sorted next.
  for (auto& [tables, line] : lines_) {
    if (tables->on.contains(&card)) lines.push_back(&line);
  }
  std::ranges::sort(lines, {}, [](const Line* line) { return line->waiting.front().number; });

  for (auto first = lines.begin(); first != lines.end();) {
    const Key& oldest = (*first)->key();
    const auto others = std::stable_partition(
        first, lines.end(), [&oldest](const Line* line) { return line->key().IsLike(oldest); });
    std::vector<Offer> offers = Offers({first, others}, card, load);
    if (!offers.empty()) return Fill(std::move(offers), card, load);
    first = others;
  }
  return std::nullopt;
}

std::vector<Share> Backlog::TakeAll() {
  std::vector<Share> shares;
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [tables, line] : std::exchange(lines_, {})) {
    for (const Waiting& each : line.waiting) shares.push_back(each.share);
  }
  rows_ = 0;
  return shares;
}

std::vector<Backlog::Offer> Backlog::Offers(std::span<Line* const> lines, const Card& card,
                                            const Load& load) const {
  const Key& key = lines.front()->key();
  const std::optional<Tuning>& fastest = card.Fastest(key.set);
  if (!fastest) return {};
  const size_t block = BlockRows(fastest->shape, card.info());
  const size_t wave = WaveBlocks(fastest->shape, key.layout.primes, card.info());
  size_t full_blocks = 0;
  size_t all_blocks = 0;
  for (const Line* line : lines) {
    full_blocks += line->rows / block;
    all_blocks += CeilDivide(line->rows, block);
  }

  const auto overdue = [this](const Line* line) { return line->waiting.front().due < launched_; };
  const bool plenty = 2 * full_blocks >= wave;
  const bool nothing_queued = load.waves <= 1;
  if (!plenty && !nothing_queued && !overdue(lines.front())) return {};
  const bool everything = nothing_queued && (!plenty || all_blocks <= wave);

  std::vector<Offer> offers;
  for (Line* line : lines) {
    const bool all = everything || (line->rows < block && overdue(line));
    const size_t rows = all ? line->rows : line->rows / block * block;
    if (rows > 0) offers.push_back({.line = line, .rows = rows});
  }
  return offers;
}

// The throughput kernel wins when there are many rows, for the keys that fill half of its block.
Plan Backlog::Fill(std::vector<Offer> offers, const Card& card, const Load& load) {
  const Key& key = offers.front().line->key();
  const std::optional<Tuning>& tensor = card.tensor[key.set];
  const std::optional<Tuning>& channel = card.channel[key.set];
  Tuning tuning = tensor.value_or(channel.value_or(Tuning()));
  if (tensor && channel) {
    const size_t enough = std::min(BlockRows(tensor->shape, card.info()) / 2, card.tensor_from);
    size_t dense_rows = 0;
    for (const Offer& offer : offers) dense_rows += offer.rows >= enough ? offer.rows : 0;
    const bool many = dense_rows + load.rows >= card.tensor_from;
    const auto for_tensor = [=](const Offer& offer) { return many && offer.rows >= enough; };
    const bool chosen = for_tensor(offers.front());
    std::erase_if(offers, [&](const Offer& offer) { return for_tensor(offer) != chosen; });
    if (!chosen) tuning = *channel;
  }

  std::vector<size_t> counts(offers.size());
  std::ranges::transform(offers, counts.begin(), &Offer::rows);
  Plan plan(tuning, key.layout.primes, card.info(), counts, /*idle=*/load.rows == 0);
  for (auto [line, left] : offers) {
    const Tables* const tables = line->waiting.front().share.tables;
    while (left > 0) {
      Share& share = line->waiting.front().share;
      const size_t taken = plan.Add(share, left);
      if (taken == 0) break;
      left -= taken;
      line->rows -= taken;
      if (share.tasks.empty()) line->waiting.pop_front();
    }
    if (line->rows == 0) lines_.erase(tables);
  }
  rows_ -= plan.rows;
  launched_ += plan.waves();
  return plan;
}

}  // namespace bireme::offload
