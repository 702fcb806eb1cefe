#include "kernels/cpu/ring.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace bireme::cpu {

Shape Shape::For(const InstructionSet& isa, size_t bits) {
  const size_t needed = CeilDivide(bits + kSpareBits, isa.limb_bits);
  Shape best{.isa = &isa, .kernel = nullptr, .limbs = SIZE_MAX};
  for (const Kernel& kernel : std::span(isa.kernels, isa.kernel_count)) {
    const size_t limbs = CeilDivide(needed, kernel.step) * kernel.step;
    if (std::cmp_less_equal(limbs, kernel.max_limbs) && limbs < best.limbs) {
      best.kernel = &kernel;
      best.limbs = limbs;
    }
  }
  return best;
}

Shape Shape::Alone() const {
  if (isa->alone == nullptr) return *this;
  for (const Kernel& across : std::span(isa->alone->kernels, isa->alone->kernel_count)) {
    if (std::cmp_less_equal(limbs, across.max_limbs)) {
      return {.isa = isa->alone, .kernel = &across, .limbs = limbs};
    }
  }
  return *this;
}

LaneModulus::LaneModulus(const Shape& shape, const Modulus& m)
    : limbs(ToLimbs(*shape.isa, m.value(), shape.limbs + 1)),
      r_squared(ToLimbs(*shape.isa, m.PowerOfTwo(2 * shape.r_bits()), shape.limbs)) {
  const Word mask = (Word{1} << shape.isa->limb_bits) - 1;
  limbs.back() = static_cast<Limb>(NegatedInverse(m.value().words()[0]) & mask);
}

LaneExponent::LaneExponent(const Nat& exponent)
    : words(exponent.words().begin(), exponent.words().end()), bits(exponent.bits()) {}

Ring::Ring(const Shape& shape)
    : shape_(shape), moduli_(*shape.isa, shape.limbs + 1), r_squared_(Zeros()) {}

void Ring::SetModulus(size_t lane, const LaneModulus& m) {
  moduli_.SetLimbs(lane, m.limbs);
  r_squared_.SetLimbs(lane, m.r_squared);
}

Moduli Ring::moduli() const {
  return {.limbs = moduli_.data(), .size = static_cast<int>(shape_.limbs)};
}

void Ring::Add(Numbers& x, const Numbers& y) const {
  shape_.isa->add(x.data(), y.data(), moduli().size);
}

void Ring::Subtract(Numbers& x, const Numbers& y) const {
  shape_.isa->subtract(x.data(), y.data(), moduli());
}

void Ring::Multiply(Numbers& x, const Numbers& y) const {
  shape_.kernel->multiply(x.data(), x.data(), y.data(), moduli());
}

void Ring::Square(Numbers& x) const { shape_.kernel->square(x.data(), x.data(), moduli()); }

void Ring::Canonicalize(Numbers& x) const { shape_.isa->canonicalize(x.data(), moduli()); }

Numbers Ring::Ones() const {
  Numbers ones = Zeros();
  std::fill_n(ones.data(), shape_.isa->lanes, 1);
  return ones;
}

Numbers Ring::ToMontgomery(const Numbers& x) const {
  // Horner's rule in base R. A digit times R^2 mod m is below R m, so their product is below 2m;
  // with balanced limbs it is within 1.02 m, and the other term within 0.58 m.
  Numbers sum = Zeros();
  Numbers digit = Zeros();
  const size_t digits = CeilDivide(x.size(), shape_.limbs);
  for (size_t i = digits; i-- > 0;) {
    if (i + 1 < digits) Multiply(sum, r_squared_);
    digit.CopyLimbs(x, i * shape_.limbs);
    Multiply(digit, r_squared_);
    Add(sum, digit);
  }
  return sum;
}

Numbers Ring::Reduce(const Numbers& x) const {
  Numbers reduced = ToMontgomery(x);
  Multiply(reduced, Ones());
  return reduced;
}

Numbers Ring::Power(const Numbers& x, std::span<const LaneExponent* const> exponents) const {
  size_t bits = 1;
  for (const LaneExponent* exponent : exponents) bits = std::max(bits, exponent->bits);
  Numbers words(*shape_.isa, WordsFor(bits) + 1);
  for (size_t lane = 0; lane < exponents.size(); ++lane) {
    words.SetLimbs(lane, exponents[lane]->words);
  }

  const Numbers ones = Ones();
  Numbers table(*shape_.isa, (shape_.kernel->table_entries + 1) * shape_.limbs);
  shape_.kernel->multiply(table.data(), r_squared_.data(), ones.data(), moduli());
  Numbers power = ToMontgomery(x);
  shape_.kernel->power(power.data(), words.data(), static_cast<int>(bits), table.data(), moduli());
  Multiply(power, ones);
  return power;
}

Numbers Ring::PowerVarTime(const Numbers& x, Word e) const {
  Numbers base = Zeros();
  base.CopyLimbs(x, 0);
  Multiply(base, r_squared_);
  Numbers power = Zeros();
  power.CopyLimbs(base, 0);
  for (size_t i = std::bit_width(e) - 1; i-- > 0;) {
    Square(power);
    if (i == 0 && e % 2 == 1) {  // The last factor leaves Montgomery form as well.
      Multiply(power, x);
      return power;
    }
    if ((e >> i & 1) != 0) Multiply(power, base);
  }
  Multiply(power, Ones());
  return power;
}

}  // namespace bireme::cpu
