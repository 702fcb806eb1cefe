#include "kernels/core/words.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace bireme {
namespace {

void CopyLittleEndian(std::span<const std::byte> from, std::span<std::byte> to) {
  static_assert(std::endian::native == std::endian::little);
  const size_t size = std::min(from.size(), to.size());
  if (size > 0) std::memcpy(to.data(), from.data(), size);
  Wipe(to.subspan(size));
}

}  // namespace

Choice Equal(ConstWords a, ConstWords b) {
  Word difference = 0;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    difference |= WordAt(a, i) ^ WordAt(b, i);
  }
  return IsZero(difference);
}

Choice LessThan(ConstWords a, ConstWords b) {
  Word borrow = 0;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    borrow = static_cast<Word>((DoubleWord{WordAt(a, i)} - WordAt(b, i) - borrow) >> kWordBits) & 1;
  }
  return Choice::FromBit(borrow);
}

Choice AddIf(Choice when, Words x, ConstWords y) {
  Word carry = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const DoubleWord sum = DoubleWord{x[i]} + (WordAt(y, i) & when.mask()) + carry;
    x[i] = static_cast<Word>(sum);
    carry = static_cast<Word>(sum >> kWordBits);
  }
  return Choice::FromBit(carry);
}

Choice SubtractIf(Choice when, Words x, ConstWords y) {
  Word borrow = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const DoubleWord difference = DoubleWord{x[i]} - (WordAt(y, i) & when.mask()) - borrow;
    x[i] = static_cast<Word>(difference);
    borrow = static_cast<Word>(difference >> kWordBits) & 1;
  }
  return Choice::FromBit(borrow);
}

Word AddProduct(Words x, ConstWords y, Word factor) {
  Word carry = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const DoubleWord sum = DoubleWord{y[i]} * factor + x[i] + carry;  // <= 2^128 - 1
    x[i] = static_cast<Word>(sum);
    carry = static_cast<Word>(sum >> kWordBits);
  }
  return carry;
}

void ShiftInModulo(Words x, Word bit, ConstWords m) {
  // Most of a key's set-up is spent here, so m is taken away on the same pass, and given back if
  // the value was below it.
  Word borrow = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const Word doubled = x[i] << 1 | bit;
    bit = x[i] >> (kWordBits - 1);
    const Word difference = doubled - m[i];
    x[i] = difference - borrow;
    borrow = static_cast<Word>(doubled < m[i]) | static_cast<Word>(difference < borrow);
  }
  const Word mask = Choice::FromBit(borrow & ~bit).mask();
  Word carry = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const Word addend = m[i] & mask;
    const Word sum = x[i] + addend;
    x[i] = sum + carry;
    carry = static_cast<Word>(sum < addend) | static_cast<Word>(x[i] < carry);
  }
}

void ReadBigEndian(std::span<const uint8_t> bytes, Words x) {
  size_t left = bytes.size();
  for (Word& word : x) {
    const size_t count = std::min(left, sizeof(Word));
    left -= count;
    Word value = 0;
    if (count == sizeof(Word)) {
      std::memcpy(&value, &bytes[left], sizeof(Word));
      value = __builtin_bswap64(value);
    } else {
      for (const uint8_t byte : bytes.subspan(left, count)) value = value << 8 | byte;
    }
    word = value;
  }
}

void WriteBigEndian(ConstWords x, std::span<uint8_t> bytes) {
  size_t left = bytes.size();
  size_t i = 0;
  for (; left >= sizeof(Word); ++i) {
    const Word word = __builtin_bswap64(WordAt(x, i));
    left -= sizeof(Word);
    std::memcpy(&bytes[left], &word, sizeof(Word));
  }
  for (Word word = WordAt(x, i); left > 0; word >>= 8) bytes[--left] = static_cast<uint8_t>(word);
}

void ReadHalfWords(std::span<const uint32_t> halves, Words x) {
  CopyLittleEndian(std::as_bytes(halves), std::as_writable_bytes(x));
}

void WriteHalfWords(ConstWords x, std::span<uint32_t> halves) {
  CopyLittleEndian(std::as_bytes(x), std::as_writable_bytes(halves));
}

}  // namespace bireme
