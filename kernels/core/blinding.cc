#include "kernels/core/blinding.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "kernels/core/inverse.h"

namespace bireme {
namespace {

// Only toy primes ever make a draw fail; this many failures mean a stuck generator.
constexpr int kMaxDraws = 1000;

// Counts the makers that are gone, so that a Blinder looks for their pairs only when it has moved.
std::atomic<uint64_t> retirements = 0;

std::shared_ptr<const uint64_t> NextId() {
  static std::atomic<uint64_t> next = 0;
  return {new uint64_t(next++), [](const uint64_t* id) {
            delete id;
            ++retirements;
          }};
}

size_t SizeInBytes(const BlindingPair& pair) { return 2 * pair.blind.words().size_bytes(); }

size_t SizeInBytes(const std::vector<BlindingPair>& pairs) {
  size_t bytes = 0;
  for (const BlindingPair& pair : pairs) bytes += SizeInBytes(pair);
  return bytes;
}

// Returns numbers below n that are uniform to within 2^-64 and more.
Result<Batch> DrawBelow(const Modulus& n, size_t count, const RandomSource& random) {
  const size_t width = n.value().words().size();
  Batch drawn(count, width);
  SecretVector<Word> wide(2 * width);
  const Nat r = n.PowerOfTwo(n.r_bits());
  for (size_t i = 0; i < count; ++i) {
    BIREME_RETURN_IF_ERROR(random(std::as_writable_bytes(Words(wide))));
    const Nat low = n.MontgomeryMultiply(Words(wide).first(width), r);
    const Nat high = n.Multiply(Words(wide).last(width), r);
    const Nat sum = n.Add(low, high);
    std::ranges::copy(sum.words(), drawn.row(i).begin());
  }
  return drawn;
}

// Inverts every row with one inversion (Montgomery's trick). Returns nothing if any has no inverse.
std::optional<std::vector<Nat>> InvertAll(const Modulus& n, const Batch& rows) {
  // Entry i is the product of rows 0 to i over R^i. The powers of R cancel on the way back.
  std::vector<Nat> values = {Nat::FromWords(rows.row(0), n.value().bits())};
  for (size_t i = 1; i < rows.rows(); ++i) {
    values.push_back(n.MontgomeryMultiply(values.back(), rows.row(i)));
  }
  Inverse inverse = Invert(values.back(), n.value());
  // Public: a failed draw is thrown away, and for a real key it never happens.
  if (!Declassify(inverse.exists)) return std::nullopt;
  for (size_t i = rows.rows() - 1; i > 0; --i) {
    values[i] = n.MontgomeryMultiply(inverse.value, values[i - 1]);
    inverse.value = n.MontgomeryMultiply(inverse.value, rows.row(i));
  }
  values[0] = std::move(inverse.value);
  return values;
}

}  // namespace

PairMaker::PairMaker(Modulus n, std::unique_ptr<Power> encrypt, size_t montgomery_bits,
                     PairOptions options)
    : id_(NextId()),
      n_(std::move(n)),
      encrypt_(std::move(encrypt)),
      scale_(n_.PowerOfTwo(montgomery_bits + n_.r_bits())),
      options_(options) {}

Result<std::vector<BlindingPair>> PairMaker::Make(size_t count, const RandomSource& random) const {
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    BIREME_ASSIGN_OR_RETURN(const Batch r, DrawBelow(n_, count, random));
    const std::optional<std::vector<Nat>> inverses = InvertAll(n_, r);
    if (!inverses) continue;
    BIREME_ASSIGN_OR_RETURN(const Batch powers, encrypt_->Run(r));
    std::vector<BlindingPair> pairs;
    pairs.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const ConstWords unblind = options_.for_inverse_root ? r.row(i) : (*inverses)[i].words();
      pairs.push_back({.blind = n_.MontgomeryMultiply(powers.row(i), scale_),
                       .unblind = n_.MontgomeryMultiply(unblind, scale_)});
    }
    return pairs;
  }
  return InternalError("the random generator gives no usable blinding factor");
}

Result<std::vector<BlindingPair>> Blinder::Take(const PairMaker& maker, size_t count) {
  std::vector<BlindingPair> pairs;
  pairs.reserve(count);
  if (const auto found = stock_.find(maker.id()); found != stock_.end()) {
    std::vector<BlindingPair>& held = found->second.pairs;
    for (; pairs.size() < count && !held.empty(); held.pop_back()) {
      stock_bytes_ -= SizeInBytes(held.back());
      pairs.push_back(std::move(held.back()));
    }
    if (held.empty()) stock_.erase(found);
  }
  if (pairs.size() < count) {
    BIREME_ASSIGN_OR_RETURN(auto fresh, maker.Make(count - pairs.size(), random_));
    std::ranges::move(fresh, std::back_inserter(pairs));
  }
  return pairs;
}

void Blinder::Return(const PairMaker& maker, BlindingPair pair) {
  DropOrphans();
  if (++pair.uses == maker.uses()) return;
  if (stock_bytes_ >= kMaxStockBytes) {
    stock_.clear();
    stock_bytes_ = 0;
  }
  stock_bytes_ += SizeInBytes(pair);
  Shelf& shelf = stock_[maker.id()];
  if (shelf.pairs.empty()) shelf.maker = maker.lifetime();
  shelf.pairs.push_back(std::move(pair));
}

void Blinder::Drop(const PairMaker& maker) {
  if (const auto held = stock_.extract(maker.id()))
    stock_bytes_ -= SizeInBytes(held.mapped().pairs);
}

void Blinder::DropOrphans() {
  const uint64_t now = retirements;
  if (std::exchange(retirements_seen_, now) == now) return;
  std::erase_if(stock_, [this](const auto& entry) {
    const bool orphaned = entry.second.maker.expired();
    if (orphaned) stock_bytes_ -= SizeInBytes(entry.second.pairs);
    return orphaned;
  });
}

}  // namespace bireme
