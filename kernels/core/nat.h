// Natural numbers for key set-up, where clarity counts for more than speed.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/secret.h"
#include "kernels/core/words.h"

namespace bireme {

// A secret number below 2^bits(). The bound is public, and the memory is wiped.
class Nat {
 public:
  Nat() = default;
  static Nat Zero(size_t bits);
  // These require a value below 2^bits.
  static Nat FromWords(ConstWords words, size_t bits);
  static Nat FromBytes(std::span<const uint8_t> big_endian, size_t bits);
  // The bound is the value's exact length, so the value must be public.
  static Nat FromWordVarTime(Word value);

  size_t bits() const { return bits_; }
  size_t bytes() const { return CeilDivide(bits_, 8); }
  Words words() { return words_; }
  ConstWords words() const { return words_; }
  operator ConstWords() const { return words_; }

  Word bit(size_t i) const { return WordAt(words_, i / kWordBits) >> (i % kWordBits) & 1; }
  // Big-endian, zero-extended to `size` bytes.
  SecretBytes ToBytes(size_t size) const;

 private:
  size_t bits_ = 0;
  SecretVector<Word> words_;
};

Nat operator*(const Nat& a, const Nat& b);
// Requires: a >= b.
Nat operator-(Nat a, Word b);
// Takes time in proportion to x.bits() * m.bits(). Requires: m > 0; it may be even.
Nat operator%(const Nat& x, const Nat& m);
// Rounds down.
Nat DivideVarTime(Nat x, Word divisor);

}  // namespace bireme
