#include "kernels/core/modulus.h"

#include <bit>
#include <utility>

namespace bireme {

Word NegatedInverse(Word x) {
  Word inverse = x;  // Right to 3 bits, and each step of Newton's method doubles that.
  for (int step = 0; step < 5; ++step) inverse *= 2 - x * inverse;
  return 0 - inverse;
}

Modulus::Modulus(Nat m)
    : m_(std::move(m)), negated_inverse_(NegatedInverse(m_.words()[0])), r_(Nat::Zero(m_.bits())) {
  ShiftInModulo(r_.words(), 1, m_);
  for (size_t i = 0; i < r_bits(); ++i) ShiftInModulo(r_.words(), 0, m_);
  r_squared_ = PowerOfTwo(2 * r_bits());
}

Nat Modulus::Reduce(ConstWords x) const {
  const size_t size = m_.words().size();
  Nat sum = Nat::Zero(m_.bits());
  for (size_t i = CeilDivide(x.size(), size); i-- > 0;) {  // Horner's rule, in base R.
    const Nat digit = Nat::FromWords(x.subspan(i * size), r_bits());
    sum = Add(MontgomeryMultiply(sum, r_squared_), MontgomeryMultiply(digit, r_));
  }
  return sum;
}

Nat Modulus::Add(Nat a, ConstWords b) const {
  const Choice carry = AddIf(Choice::True(), a.words(), b);
  SubtractIf(carry | !LessThan(a, m_), a.words(), m_);
  return a;
}

Nat Modulus::Multiply(ConstWords a, ConstWords b) const {
  return MontgomeryMultiply(MontgomeryMultiply(a, b), r_squared_);
}

Nat Modulus::MontgomeryMultiply(ConstWords a, ConstWords b) const {
  const size_t size = m_.words().size();
  SecretVector<Word> sum(2 * size);
  Word carry = 0;
  for (size_t i = 0; i < size; ++i) {
    const Words window = Words(sum).subspan(i, size);
    DoubleWord top = DoubleWord{carry} + AddProduct(window, a, b[i]);
    top += AddProduct(window, m_, window[0] * negated_inverse_);  // Clears window[0].
    sum[i + size] = static_cast<Word>(top);
    carry = static_cast<Word>(top >> kWordBits);
  }
  const Words high = Words(sum).subspan(size);  // With the carry, (ab + qm) / R < 2m.
  SubtractIf(Choice::FromBit(carry) | !LessThan(high, m_), high, m_);
  return Nat::FromWords(high, m_.bits());
}

Nat Modulus::PowerOfTwo(size_t exponent) const {
  Nat x = r_;  // 2^(the exponent's leading bits) * R
  for (size_t i = std::bit_width(exponent); i-- > 0;) {
    x = MontgomeryMultiply(x, x);
    if ((exponent >> i & 1) != 0) ShiftInModulo(x.words(), 0, m_);
  }
  Nat one = Nat::Zero(m_.bits());
  one.words()[0] = 1;
  return MontgomeryMultiply(x, one);
}

}  // namespace bireme
