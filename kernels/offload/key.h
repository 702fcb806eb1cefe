// What a GPU is to compute for one key, from which its tables can be built at any time.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/core/engine.h"
#include "kernels/gpu/launch.h"
#include "kernels/rns/tables.h"

namespace bireme::offload {

// Immutable.
struct Key {
  // These fail, with the reason, if no parameter set fits. They take the smallest that does, from
  // `first_set` on.

  // The blinded and checked root. `host` repeats the check for a sample.
  // Requires: the factors have passed CrtBasis.
  static Result<Key> ForRoot(const Factors& factors, const Engine& host, int first_set = 0);
  // Neither blinded nor checked. Requires: the modulus has passed CheckModulus.
  static Result<Key> ForPower(const Nat& modulus, const Nat& exponent, int first_set = 0);

  bool checked() const { return encrypt != nullptr; }
  int passes() const { return checked() ? gpu::kPasses : 1; }

  // Each call starts from the factors again.
  Result<SecretVector<uint32_t>> BuildTables(gpu::Pass pass) const;
  // What the tables of all passes take of a device's memory.
  size_t table_bytes() const;

  uint64_t id;  // Never the same for two keys in a process.
  int set;      // In rns::kSets.
  rns::Layout layout;
  int exponent_bits;
  Nat n;
  std::vector<Factor> factors;
  std::array<rns::Schedule, gpu::kPasses> schedules;
  std::unique_ptr<Power> encrypt;
};

// One row's work.
struct Task {
  ConstWords input;  // As wide as n.
  Words output;      // May be the input. Written only once the whole launch has passed.
  bool done = false;
};

// A task for each row.
std::vector<Task> TasksFor(const Batch& inputs, Batch& outputs);

// Rows of one key.
struct Share {
  const Key* key;
  std::span<Task> tasks;
  int failures = 0;  // The launches that these rows are to blame for.
};

}  // namespace bireme::offload
