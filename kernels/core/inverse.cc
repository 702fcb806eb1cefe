// The division steps of Bernstein and Yang, "Fast constant-time gcd computation and modular
// inversion" (2019). Signed numbers are in two's complement, one word longer than the modulus.
#include "kernels/core/inverse.h"

#include "kernels/core/modulus.h"

namespace bireme {
namespace {

constexpr size_t kSteps = 62;  // As many as the low words of f and g decide.
constexpr Word kLowBits = (Word{1} << kSteps) - 1;

using Signed = SecretVector<Word>;

// One row of a transition matrix: two signed words with |f| + |g| <= 2^62.
struct Weights {
  Word f, g;
};
struct Transition {
  Weights f, g;
};

Choice IsNegative(Word x) { return Choice::FromBit(x >> (kWordBits - 1)); }

// If `when`, (a, b) becomes (b, -a).
void RotateIf(Choice when, Word& a, Word& b) {
  const Word negated = 0 - a;
  a = Select(when, b, a);
  b = Select(when, negated, b);
}

// Takes kSteps division steps on the low words. Returns the matrix that takes (f, g) to 2^kSteps
// times their new values.
Transition DivisionSteps(Word& delta, Word f, Word g) {
  Transition t{.f = {.f = 1, .g = 0}, .g = {.f = 0, .g = 1}};
  for (size_t step = 0; step < kSteps; ++step) {
    const Choice odd = Choice::FromBit(g & 1);
    const Choice swap = odd & IsNegative(0 - delta);
    delta = Select(swap, 0 - delta, delta) + 1;
    RotateIf(swap, f, g);
    RotateIf(swap, t.f.f, t.g.f);
    RotateIf(swap, t.f.g, t.g.g);
    g = (g + (f & odd.mask())) >> 1;
    t.g = {.f = t.g.f + (t.f.f & odd.mask()), .g = t.g.g + (t.f.g & odd.mask())};
    t.f = {.f = t.f.f << 1, .g = t.f.g << 1};
  }
  return t;
}

// out = (w.f * a + w.g * b + k * m) / 2^kSteps. Requires: the division is exact, k < 2^kSteps.
void Combine(Signed& out, Weights w, const Signed& a, const Signed& b, Word k, ConstWords m) {
  const __int128_t weight_a = static_cast<int64_t>(w.f);
  const __int128_t weight_b = static_cast<int64_t>(w.g);
  __int128_t sum = 0;  // Each step adds less than 2^127 - 2^64 to a carry below 2^63.
  Word previous = 0;
  for (size_t i = 0; i < out.size(); ++i) {
    sum +=
        weight_a * a[i] + weight_b * b[i] + static_cast<__int128_t>(DoubleWord{k} * WordAt(m, i));
    const auto word = static_cast<Word>(sum);
    if (i > 0) out[i - 1] = previous >> kSteps | word << (kWordBits - kSteps);
    previous = word;
    sum >>= kWordBits;
  }
  out.back() = static_cast<Word>(static_cast<int64_t>(previous) >> kSteps);
}

// out = (w.f * a + w.g * b) / 2^kSteps mod m. All three are in [0, m).
void CombineModulo(Signed& out, Weights w, const Signed& a, const Signed& b, ConstWords m) {
  const Word k = (w.f * a[0] + w.g * b[0]) * NegatedInverse(m[0]) & kLowBits;
  Combine(out, w, a, b, k, m);  // In (-m, 2m).
  AddIf(IsNegative(out.back()), out, m);
  SubtractIf(!LessThan(out, m), out, m);
}

}  // namespace

Inverse Invert(const Nat& x, const Nat& m) {
  const auto widen = [&m](ConstWords value) {
    Signed wide(value.begin(), value.end());
    wide.resize(m.words().size() + 1);
    return wide;
  };
  const Nat one = Nat::FromWordVarTime(1);
  // Throughout, f = d x and g = e x modulo m.
  Signed f = widen(m);
  Signed g = widen(x);
  Signed d = widen({});
  Signed e = widen(one);
  Signed first = widen({});
  Signed second = widen({});
  Word delta = 1;
  // After this many steps g is 0 and f is the gcd or its negative (theorem 11.2).
  const size_t steps = (49 * m.bits() + 80) / 17;
  for (size_t done = 0; done < steps; done += kSteps) {
    const Transition t = DivisionSteps(delta, f[0], g[0]);
    Combine(first, t.f, f, g, 0, {});
    Combine(second, t.g, f, g, 0, {});
    f.swap(first);
    g.swap(second);
    CombineModulo(first, t.f, d, e, m);
    CombineModulo(second, t.g, d, e, m);
    d.swap(first);
    e.swap(second);
  }
  const Choice negative = IsNegative(f.back());
  Signed gcd = widen({});
  AddIf(!negative, gcd, f);
  SubtractIf(negative, gcd, f);
  Signed inverse = widen({});
  AddIf(!negative, inverse, d);
  AddIf(negative, inverse, m);
  SubtractIf(negative, inverse, d);
  return {.value = Nat::FromWords(inverse, m.bits()), .exists = Equal(gcd, one)};
}

}  // namespace bireme
