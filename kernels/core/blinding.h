// Base blinding: the root of x r^e is r times the root of x, and says nothing about x.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/core/modulus.h"
#include "kernels/core/power.h"
#include "kernels/core/status.h"

namespace bireme {

// Fills its argument from a cryptographic generator.
using RandomSource = std::function<Status(std::span<std::byte>)>;

// r^e and 1/r modulo n for a secret r, both in the Montgomery form of the Root that uses them.
struct BlindingPair {
  // A pair is squared after each use, and dropped after this many.
  static constexpr int kUses = 32;

  Nat blind;
  Nat unblind;
  int uses = 0;
};

struct PairOptions {
  int uses = BlindingPair::kUses;
  // For x -> x^(-1/e), which r itself unblinds.
  bool for_inverse_root = false;
};

// Makes fresh pairs for one key. Immutable and thread-safe.
class PairMaker {
 public:
  // `encrypt` is x -> x^e mod n. Pairs come multiplied by 2^montgomery_bits.
  PairMaker(Modulus n, std::unique_ptr<Power> encrypt, size_t montgomery_bits,
            PairOptions options = {});

  // Never the same for two makers in a process.
  uint64_t id() const { return *id_; }
  // Expires when the maker is destroyed.
  std::weak_ptr<const void> lifetime() const { return id_; }
  const Modulus& n() const { return n_; }
  int uses() const { return options_.uses; }
  const Power& encrypt() const { return *encrypt_; }

  // Requires: count > 0.
  Result<std::vector<BlindingPair>> Make(size_t count, const RandomSource& random) const;

 private:
  std::shared_ptr<const uint64_t> id_;
  Modulus n_;
  std::unique_ptr<Power> encrypt_;
  Nat scale_;
  PairOptions options_;
};

// One worker's stock of pairs, for any number of keys, in bounded memory. Not thread-safe: each
// worker has its own, so that blinding takes no lock. A forked child must make a new one. The pairs
// of a maker that is gone are wiped at the next Return.
class Blinder {
 public:
  explicit Blinder(RandomSource random) : random_(std::move(random)) {}
  Blinder(Blinder&&) = default;
  Blinder& operator=(Blinder&&) = default;

  // For an engine that blinds in a way of its own.
  const RandomSource& random() const { return random_; }

  // Takes `count` pairs out of the stock, and makes those that it lacks.
  Result<std::vector<BlindingPair>> Take(const PairMaker& maker, size_t count);

  // Takes back a pair that gave a checked result and has been squared since. A pair that met a
  // fault is never returned, so a corrupt one spoils one row at most.
  void Return(const PairMaker& maker, BlindingPair pair);

  // Forgets the maker's pairs, for a root that returns them before it knows of a fault.
  void Drop(const PairMaker& maker);

 private:
  static constexpr size_t kMaxStockBytes = size_t{2} << 20;

  struct Shelf {
    std::weak_ptr<const void> maker;
    std::vector<BlindingPair> pairs;
  };

  void DropOrphans();

  RandomSource random_;
  std::unordered_map<uint64_t, Shelf> stock_;
  size_t stock_bytes_ = 0;
  uint64_t retirements_seen_ = 0;
};

}  // namespace bireme
