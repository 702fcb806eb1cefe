// The sizes of the residue number systems. docs/rns.md explains the arithmetic, and
// tests/gpu/bounds_test.cc proves its bounds for each set; any change here must pass that.
#pragma once

#include <array>
#include <cstdint>

namespace bireme::rns {

// Two bases, of primes c 2^16 - 1 with the largest c up to a limit. Base b, with product B, is the
// Montgomery radix. Results form in base a, with product A.
struct ParameterSet {
  int prime_bits;  // The longest modulus that the set serves.
  int registers;   // Four lanes share a number, each with this many residues of each base.
  uint32_t a_limit;
  uint32_t b_limit;

  // Base b has a channel in every slot. Base a leaves the last to the overflow count, alpha.
  constexpr int slots() const { return 4 * registers; }
  // Channels of 31 bits need a masked subtraction after each product.
  constexpr bool trim() const { return a_limit >= 1U << 14; }
};

inline constexpr auto kSets = std::to_array<ParameterSet>({
    {.prime_bits = 683, .registers = 6, .a_limit = 32767, .b_limit = 23170},
    {.prime_bits = 1024, .registers = 9, .a_limit = 16383, .b_limit = 23170},
    {.prime_bits = 1536, .registers = 13, .a_limit = 32767, .b_limit = 23170},
    {.prime_bits = 2048, .registers = 17, .a_limit = 32767, .b_limit = 23170},
});

// A quarter, which is added to the estimate of alpha before its 16 fraction bits are dropped.
inline constexpr uint32_t kEstimateOffset = 1U << 14;

// Inputs and results are whole chunks of 32-bit words.
inline constexpr int kChunkWords = 16;
inline constexpr int kMaxWords = 128;

}  // namespace bireme::rns
