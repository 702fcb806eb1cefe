// Exponentiation on the simulated mesh.
#pragma once

#include <span>
#include <vector>

#include "lab/pearson/key.h"
#include "lab/pearson/simulator/machine.h"

namespace bireme::lab::pearson {

// The nodes grow with the square of this, and the time to simulate them with its cube.
inline constexpr size_t kMaxSimulatedBits = 1024;

struct Simulation {
  double cycles_per_step() const { return static_cast<double>(cycles) / steps; }

  std::vector<Integer> powers;  // As the mesh leaves them: below twice their moduli.
  uint32_t cycles;
  int steps;  // Each is a squaring, beside a multiplication.
  Point size;
  size_t nodes;  // Those that have a program.
  size_t most_bytes;
};

// Raises x to each power, all at once, on four planes apiece. The host builds the tables, and
// converts between binary and residues at both ends; that is not in the cycles.
// Fails unless the moduli are odd, above 1, coprime to the bases and short enough.
Result<Simulation> Simulate(std::span<const PowerOf> powers, const Integer& x);

// The cycles of the two stretches of a step in which no word moves.
struct LocalCycles {
  static Result<LocalCycles> For(size_t modulus_bits);

  uint32_t channel_product;
  uint32_t look_ups;
};

}  // namespace bireme::lab::pearson
