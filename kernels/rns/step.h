// What a kernel can be told to do with its running value x. A list of steps is public.
#pragma once

#include <cstdint>

namespace bireme::rns {

enum class Op : uint8_t {
  kEnterInput,   // x = the row's input
  kEnterRandom,  // x = the row's random number
  kSquare,
  kMultiply,  // x *= entry[factor]
  kRaise,     // x = entry[1] ^ the secret exponent. Requires: entry[i] = entry[1]^i for i > 0.
};

// A kernel with a window of w bits has entries 0 to 2^w - 1, and skips a step that would fill
// another.
inline constexpr int kMaxWindowBits = 3;
inline constexpr uint8_t kNoEntry = 255;

struct Step {
  Op op;
  uint8_t factor = 0;
  uint8_t save = kNoEntry;  // Afterwards, entry[save] = x.

  constexpr uint32_t ToWord() const { return static_cast<uint32_t>(op) | factor << 8 | save << 16; }
  static constexpr Step FromWord(uint32_t word) {
    return {.op = static_cast<Op>(word & 255),
            .factor = static_cast<uint8_t>(word >> 8),
            .save = static_cast<uint8_t>(word >> 16)};
  }
};

}  // namespace bireme::rns
