// The Root that serves any key on any engine: one Power per prime, and scalar work around them.
#include <algorithm>
#include <utility>

#include "kernels/core/engine.h"

namespace bireme {
namespace {

class GeneralRoot final : public Root {
 public:
  struct Prime {
    std::unique_ptr<Power> power;
    Nat basis;  // Its member of the CRT basis, times R mod n.
  };

  GeneralRoot(PairMaker maker, std::vector<Prime> primes, size_t full_rows)
      : Root(maker.n().value()),
        maker_(std::move(maker)),
        primes_(std::move(primes)),
        full_rows_(full_rows) {}

  std::string_view path() const override { return "general"; }
  size_t RowsPerCall(size_t /*waiting*/) const override { return full_rows_; }

 private:
  Status Compute(std::span<Row> rows, Blinder& blinder) const override {
    for (size_t first = 0; first < rows.size(); first += full_rows_) {
      const size_t count = std::min(full_rows_, rows.size() - first);
      BIREME_RETURN_IF_ERROR(ComputeFew(rows.subspan(first, count), blinder));
    }
    return {};
  }

  Status ComputeFew(std::span<Row> rows, Blinder& blinder) const {
    const Modulus& n = maker_.n();
    BIREME_ASSIGN_OR_RETURN(std::vector<BlindingPair> pairs, blinder.Take(maker_, rows.size()));
    Batch values(rows.size(), n.value().words().size());
    const auto store = [&values](size_t i, const Nat& x) {
      std::ranges::copy(x.words(), values.row(i).begin());
    };

    for (size_t i = 0; i < rows.size(); ++i) {
      store(i, n.MontgomeryMultiply(rows[i].value, pairs[i].blind));
    }
    BIREME_ASSIGN_OR_RETURN(const std::vector<Nat> roots, BlindedRoots(values));
    for (size_t i = 0; i < rows.size(); ++i) {
      store(i, n.MontgomeryMultiply(roots[i], pairs[i].unblind));
    }

    BIREME_ASSIGN_OR_RETURN(const Batch reencrypted, maker_.encrypt().Run(values));
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!Release(rows[i], values.row(i), reencrypted.row(i))) continue;
      BlindingPair& pair = pairs[i];
      pair.blind = n.MontgomeryMultiply(pair.blind, pair.blind);
      pair.unblind = n.MontgomeryMultiply(pair.unblind, pair.unblind);
      blinder.Return(maker_, std::move(pair));
    }
    return {};
  }

  Result<std::vector<Nat>> BlindedRoots(const Batch& blinded) const {
    const Modulus& n = maker_.n();
    const size_t bits = n.value().bits();
    std::vector<Nat> sums(blinded.rows(), Nat::Zero(bits));
    for (const Prime& prime : primes_) {
      BIREME_ASSIGN_OR_RETURN(const Batch residues, prime.power->Run(blinded));
      for (size_t i = 0; i < sums.size(); ++i) {
        const Nat term = n.MontgomeryMultiply(Nat::FromWords(residues.row(i), bits), prime.basis);
        sums[i] = n.Add(std::move(sums[i]), term);
      }
    }
    return sums;
  }

  PairMaker maker_;
  std::vector<Prime> primes_;
  size_t full_rows_;
};

}  // namespace

Result<std::unique_ptr<Root>> Engine::PrepareRoot(const Factors& factors) const {
  BIREME_ASSIGN_OR_RETURN(const std::vector<Nat> basis, CrtBasis(factors));
  BIREME_ASSIGN_OR_RETURN(auto encrypt, PreparePower(factors.n, factors.e, Exponent::kPublic));
  const Modulus n(factors.n);
  const Nat r = n.PowerOfTwo(n.r_bits());
  std::vector<GeneralRoot::Prime> primes;
  for (size_t i = 0; i < basis.size(); ++i) {
    const auto& [prime, exponent] = factors.list[i];
    BIREME_ASSIGN_OR_RETURN(auto power, PreparePower(prime, exponent, Exponent::kSecret));
    primes.push_back({.power = std::move(power), .basis = n.Multiply(basis[i], r)});
  }
  return std::make_unique<GeneralRoot>(PairMaker(n, std::move(encrypt), n.r_bits()),
                                       std::move(primes), full_rows(factors.n.bits()));
}

}  // namespace bireme
