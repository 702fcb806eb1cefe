#include "kernels/core/nat.h"

#include <algorithm>
#include <bit>

namespace bireme {

Nat Nat::Zero(size_t bits) {
  Nat x;
  x.bits_ = bits;
  x.words_.resize(WordsFor(bits));
  return x;
}

Nat Nat::FromWords(ConstWords words, size_t bits) {
  Nat x = Zero(bits);
  std::copy_n(words.begin(), std::min(words.size(), x.words_.size()), x.words_.begin());
  return x;
}

Nat Nat::FromBytes(std::span<const uint8_t> big_endian, size_t bits) {
  Nat x = Zero(bits);
  ReadBigEndian(big_endian, x.words_);
  return x;
}

Nat Nat::FromWordVarTime(Word value) { return FromWords({&value, 1}, std::bit_width(value)); }

SecretBytes Nat::ToBytes(size_t size) const {
  SecretBytes bytes(size);
  WriteBigEndian(words_, bytes);
  return bytes;
}

Nat operator*(const Nat& a, const Nat& b) {
  const size_t size = a.words().size();
  SecretVector<Word> product(size + b.words().size());
  for (size_t i = 0; i < b.words().size(); ++i) {
    product[i + size] = AddProduct(Words(product).subspan(i, size), a, b.words()[i]);
  }
  return Nat::FromWords(product, a.bits() + b.bits());
}

Nat operator-(Nat a, Word b) {
  SubtractIf(Choice::True(), a.words(), {&b, 1});
  return a;
}

Nat operator%(const Nat& x, const Nat& m) {
  Nat remainder = Nat::Zero(m.bits());
  for (size_t i = x.bits(); i-- > 0;) ShiftInModulo(remainder.words(), x.bit(i), m);
  return remainder;
}

Nat DivideVarTime(Nat x, Word divisor) {
  DoubleWord rest = 0;
  for (size_t i = x.words().size(); i-- > 0;) {
    rest = rest << kWordBits | x.words()[i];
    x.words()[i] = static_cast<Word>(rest / divisor);
    rest %= divisor;
  }
  return x;
}

}  // namespace bireme
