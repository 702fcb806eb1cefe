// The steps modulo n give each row a lane, or a lone row all of them. Every lane has its own key.
#include "kernels/cpu/lane_root.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "kernels/cpu/lane_power.h"
#include "kernels/cpu/prime_powers.h"

namespace bireme::cpu {
namespace {

// Beyond this, running each prime at its own size is likely to be faster.
constexpr size_t kMaxPrimeSpreadBits = 32;

auto PrimeBitsRange(const Factors& factors) {
  const auto [shortest, longest] =
      std::ranges::minmax_element(factors.list, {}, [](const Factor& f) { return f.prime.bits(); });
  return std::pair(shortest->prime.bits(), longest->prime.bits());
}

class LaneRoot final : public Root {
 public:
  LaneRoot(const InstructionSet& isa, const Factors& factors, const Modulus& n,
           const std::vector<Nat>& basis, PrimePowers powers)
      : Root(factors.n),
        kind_{.n = Shape::For(isa, factors.n.bits()),
              .prime = PrimeShape::For(isa, PrimeBitsRange(factors).second),
              .primes = factors.list.size(),
              .e = factors.e.words()[0]},
        n_(kind_.n, n),
        maker_(n, MakeLanePower(isa, n, factors.e, Exponent::kPublic), kind_.n.r_bits()),
        powers_(std::move(powers)) {
    const Nat r = n.PowerOfTwo(kind_.n.r_bits());
    for (size_t i = 0; i < basis.size(); ++i) {
      const auto& [prime, exponent] = factors.list[i];
      primes_.push_back({.power = PreparedPrime(kind_.prime, Modulus(prime), exponent),
                         .basis = ToLimbs(isa, n.Multiply(basis[i], r), kind_.n.limbs)});
    }
  }

  std::string_view path() const override { return "tuned"; }
  size_t RowsPerCall(size_t /*waiting*/) const override { return powers_ ? kSplitRows : lanes(); }

 private:
  // Keys of one kind take the same steps.
  struct Kind {
    bool operator==(const Kind&) const = default;
    Shape n;
    PrimeShape prime;
    size_t primes;
    Word e;
  };

  struct Prime {
    PreparedPrime power;
    Limbs basis;  // Its member of the CRT basis, times R mod n.
  };

  // Rows that fill the lanes once, between their blinding and their release.
  struct Group {
    std::span<Row> rows;
    std::vector<BlindingPair> pairs;
    Ring n;
    Numbers x = n.Zeros();
    Numbers blind = n.Zeros();
    Numbers unblind = n.Zeros();
  };

  static const LaneRoot& KeyOf(const Row& row) { return static_cast<const LaneRoot&>(*row.root); }
  size_t lanes() const { return kind_.n.isa->lanes; }

  bool SharesBatchWith(const Root& other) const override {
    const auto* const peer = dynamic_cast<const LaneRoot*>(&other);
    return peer == this || (peer != nullptr && peer->kind_ == kind_ && !powers_ && !peer->powers_);
  }

  Status Compute(std::span<Row> rows, Blinder& blinder) const override {
    const size_t most = RowsPerCall(rows.size());
    for (size_t first = 0; first < rows.size(); first += most) {
      const std::span<Row> some = rows.subspan(first, std::min(most, rows.size() - first));
      BIREME_RETURN_IF_ERROR(powers_ ? ComputeSplit(some, blinder) : ComputeLanes(some, blinder));
    }
    return {};
  }

  Status ComputeLanes(std::span<Row> rows, Blinder& blinder) const {
    BIREME_ASSIGN_OR_RETURN(Group group, Blind(rows, blinder));
    Finish(group, PowersModuloPrimes(rows, group.n, group.x), blinder);
    return {};
  }

  Status ComputeSplit(std::span<Row> rows, Blinder& blinder) const {
    std::deque<Group> groups;
    Batch blinded(rows.size(), rows[0].value.size());
    for (size_t first = 0; first < rows.size(); first += lanes()) {
      const size_t count = std::min(lanes(), rows.size() - first);
      BIREME_ASSIGN_OR_RETURN(Group group, Blind(rows.subspan(first, count), blinder));
      group.n.Canonicalize(group.x);
      for (size_t lane = 0; lane < count; ++lane) group.x.GetValue(lane, blinded.row(first + lane));
      groups.push_back(std::move(group));
    }
    BIREME_ASSIGN_OR_RETURN(const std::vector<Batch> powers, powers_(blinded));
    for (size_t first = 0; !groups.empty(); first += lanes(), groups.pop_front()) {
      Group& group = groups.front();
      std::vector<Numbers> residues;
      for (const Batch& power : powers) {
        residues.push_back(group.n.Zeros());
        for (size_t lane = 0; lane < group.rows.size(); ++lane) {
          residues.back().SetValue(lane, power.row(first + lane));
        }
      }
      Finish(group, residues, blinder);
    }
    return {};
  }

  Result<Group> Blind(std::span<Row> rows, Blinder& blinder) const {
    BIREME_ASSIGN_OR_RETURN(std::vector<BlindingPair> pairs, TakePairs(rows, blinder));
    Group group{.rows = rows,
                .pairs = std::move(pairs),
                .n = Ring(rows.size() == 1 ? kind_.n.Alone() : kind_.n)};
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      group.n.SetModulus(lane, KeyOf(rows[lane]).n_);
      group.x.SetValue(lane, rows[lane].value);
      group.blind.SetValue(lane, group.pairs[lane].blind);
      group.unblind.SetValue(lane, group.pairs[lane].unblind);
    }
    group.n.Multiply(group.x, group.blind);
    return group;
  }

  void Finish(Group& group, const std::vector<Numbers>& residues, Blinder& blinder) const {
    auto& [rows, pairs, n, x, blind, unblind] = group;
    x = Recombine(rows, n, residues);
    n.Multiply(x, unblind);
    CheckAndRelease(rows, n, x);

    for (Numbers* factor : {&blind, &unblind}) {
      n.Square(*factor);
      n.Canonicalize(*factor);
    }
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      if (!rows[lane].released) continue;
      blind.GetValue(lane, pairs[lane].blind.words());
      unblind.GetValue(lane, pairs[lane].unblind.words());
      blinder.Return(KeyOf(rows[lane]).maker_, std::move(pairs[lane]));
    }
  }

  // Neighbours with one key draw together, so that their fresh pairs share an inversion.
  static Result<std::vector<BlindingPair>> TakePairs(std::span<const Row> rows, Blinder& blinder) {
    std::vector<BlindingPair> pairs;
    while (!rows.empty()) {
      size_t count = 1;
      while (count < rows.size() && rows[count].root == rows[0].root) ++count;
      BIREME_ASSIGN_OR_RETURN(auto taken, blinder.Take(KeyOf(rows[0]).maker_, count));
      std::ranges::move(taken, std::back_inserter(pairs));
      rows = rows.subspan(count);
    }
    return pairs;
  }

  // Returns for each prime the rows' roots modulo it, loose modulo n.
  std::vector<Numbers> PowersModuloPrimes(std::span<const Row> rows, const Ring& n,
                                          const Numbers& x) const {
    std::vector<Numbers> residues;
    residues.reserve(kind_.primes);
    for (size_t i = 0; i < kind_.primes; ++i) residues.push_back(n.Zeros());

    std::vector<PrimeTask> tasks;
    tasks.reserve(rows.size() * kind_.primes);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t i = 0; i < kind_.primes; ++i) {
        tasks.push_back(
            {.prime = &KeyOf(rows[row]).primes_[i].power, .row = row, .result = &residues[i]});
      }
    }
    RaiseModuloPrimes(kind_.prime, x, tasks);
    return residues;
  }

  // Returns a sum of at most kMaxPrimes loose numbers.
  static Numbers Recombine(std::span<const Row> rows, const Ring& n,
                           const std::vector<Numbers>& residues) {
    Numbers sum = n.Zeros();
    for (size_t i = 0; i < residues.size(); ++i) {
      Numbers term = n.Zeros();
      for (size_t lane = 0; lane < rows.size(); ++lane) {
        term.SetLimbs(lane, KeyOf(rows[lane]).primes_[i].basis);
      }
      n.Multiply(term, residues[i]);
      n.Add(sum, term);
    }
    return sum;
  }

  // The check starts again from the very words that would leave.
  void CheckAndRelease(std::span<Row> rows, const Ring& n, Numbers& x) const {
    Batch results(rows.size(), rows[0].value.size());
    n.Canonicalize(x);
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      x.GetValue(lane, results.row(lane));
      x.SetValue(lane, results.row(lane));
    }
    Numbers powers = n.PowerVarTime(x, kind_.e);
    n.Canonicalize(powers);
    SecretVector<Word> reencrypted(results.width());
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      powers.GetValue(lane, reencrypted);
      Release(rows[lane], results.row(lane), reencrypted);
    }
  }

  Kind kind_;
  LaneModulus n_;
  PairMaker maker_;
  std::vector<Prime> primes_;
  PrimePowers powers_;  // Only in a split root.
};

}  // namespace

bool SuitsLaneRoot(const Factors& factors) {
  if (factors.list.empty() || factors.n.bits() > kMaxModulusBits) return false;
  const auto [shortest, longest] = PrimeBitsRange(factors);
  return longest - shortest <= kMaxPrimeSpreadBits && factors.e.words().size() == 1 &&
         factors.e.bit(0) == 1;
}

Result<std::unique_ptr<Root>> MakeLaneRoot(const InstructionSet& isa, const Factors& factors,
                                           PrimePowers powers) {
  BIREME_ASSIGN_OR_RETURN(const std::vector<Nat> basis, CrtBasis(factors));
  return std::make_unique<LaneRoot>(isa, factors, Modulus(factors.n), basis, std::move(powers));
}

}  // namespace bireme::cpu
