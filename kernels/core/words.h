// Numbers as runs of 64-bit words, least significant first. Values are secret, lengths public.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/secret.h"

namespace bireme {

using Words = std::span<Word>;
using ConstWords = std::span<const Word>;
using DoubleWord = __uint128_t;

constexpr size_t CeilDivide(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t WordsFor(size_t bits) { return CeilDivide(bits, kWordBits); }

// Returns word i, which is zero past the end.
inline Word WordAt(ConstWords x, size_t i) { return i < x.size() ? x[i] : 0; }

// The operands may differ in length.
Choice Equal(ConstWords a, ConstWords b);
Choice LessThan(ConstWords a, ConstWords b);

// If `when`, x += y or x -= y. Returns the carry or borrow. Requires: y is no longer than x.
Choice AddIf(Choice when, Words x, ConstWords y);
Choice SubtractIf(Choice when, Words x, ConstWords y);

// x += y * factor. Returns the carry word. Requires: equal lengths.
Word AddProduct(Words x, ConstWords y, Word factor);

// x = 2x + bit mod m. Requires: x < m, equal lengths.
void ShiftInModulo(Words x, Word bit, ConstWords m);

// Big-endian bytes. The destination is zero-extended, or cut to its low part.
void ReadBigEndian(std::span<const uint8_t> bytes, Words x);
void WriteBigEndian(ConstWords x, std::span<uint8_t> bytes);
// The same for 32-bit words, least significant first.
void ReadHalfWords(std::span<const uint32_t> halves, Words x);
void WriteHalfWords(ConstWords x, std::span<uint32_t> halves);

}  // namespace bireme
