// Where the Cox-Rower kernel finds things. Offsets count vectors.
#pragma once

#include "kernels/cpu/kernel.h"

namespace bireme::cpu {

// Its functions are compiled per instruction set too, so none may be left out of line: see lanes.h.
struct RnsLayout {
  static constexpr int kLanes = 8;
  static constexpr int kChannelBits = 48;
  // The Cox's sum has this many bits after the point, in its high half.
  static constexpr int kCoxBits = 40;

  // A row has a lane for each channel, then the Cox's, then one for zeros.
  BIREME_INLINE constexpr int cox() const { return channels; }
  BIREME_INLINE constexpr int row() const { return (channels + 2 + kLanes - 1) / kLanes; }

  // A number has base a, then base b. In each, the vectors alternate between the two primes.
  BIREME_INLINE constexpr int number() const { return 4 * row(); }

  // The constants are one number that belongs to the primes, then the rows of each base.
  BIREME_INLINE constexpr int base(int which) const {
    return number() + which * (matrix() + channels * row());
  }
  // A base's first row has its moduli. Then come their negated inverses modulo 2^52,
  BIREME_INLINE constexpr int inverses() const { return row(); }
  // a factor for each channel,
  BIREME_INLINE constexpr int factor() const { return 2 * row(); }
  // the low and the high halves from which an extension into it starts,
  BIREME_INLINE constexpr int start() const { return 3 * row(); }
  // and that extension's matrix, with a row for each channel of the other base.
  BIREME_INLINE constexpr int matrix() const { return 5 * row(); }

  int channels;
};

}  // namespace bireme::cpu
