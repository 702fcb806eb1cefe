#include "kernels/rns/schedule.h"

namespace bireme::rns {
namespace {

// Enters a number, leaves it in entry 1, and raises x to a public power of it.
void AddPublicPower(Op enter, const Nat& exponent, Schedule& steps) {
  steps.push_back({.op = enter, .save = 1});
  size_t bit = exponent.bits() - 1;
  while (exponent.bit(bit) == 0) --bit;
  while (bit-- > 0) {
    steps.push_back({.op = Op::kSquare});
    if (exponent.bit(bit) == 1) steps.push_back({.op = Op::kMultiply, .factor = 1});
  }
}

// Requires: x = entry[1].
void AddSecretPower(Schedule& steps) {
  for (uint8_t power = 2; power < 1 << kMaxWindowBits; ++power) {
    steps.push_back({.op = Op::kMultiply, .factor = 1, .save = power});
  }
  steps.push_back({.op = Op::kRaise});
}

}  // namespace

Schedule SecretPower() {
  Schedule steps = {{.op = Op::kEnterInput, .save = 1}};
  AddSecretPower(steps);
  return steps;
}

Schedule PublicPower(const Nat& e) {
  Schedule steps;
  AddPublicPower(Op::kEnterInput, e, steps);
  return steps;
}

// With w = c r^(e-1), the root of c is (w r)^(d-1) w. The number raised to the secret exponent is
// c r^e, as in classic blinding, but r needs no inverse, so each row can have a fresh one.
Schedule BlindedRoot(const Nat& e) {
  Schedule steps = {{.op = Op::kEnterInput, .save = 2}};
  AddPublicPower(Op::kEnterRandom, e - 1, steps);
  steps.push_back({.op = Op::kMultiply, .factor = 2, .save = 0});  // w
  steps.push_back({.op = Op::kMultiply, .factor = 1, .save = 1});  // w r
  AddSecretPower(steps);
  steps.push_back({.op = Op::kMultiply, .factor = 0});
  return steps;
}

}  // namespace bireme::rns
