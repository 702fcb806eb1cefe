// Choice, Nat, Modulus and Invert against GMP.
#include <gtest/gtest.h>

#include "kernels/core/inverse.h"
#include "kernels/core/modulus.h"
#include "tests/support/gmp.h"

namespace bireme::test {
namespace {

// Around the word boundaries: all ones, the least, and random.
std::vector<Z> OddModuli() {
  std::vector<Z> moduli;
  for (const size_t bits : {2, 3, 61, 62, 63, 64, 65, 127, 128, 129, 683, 1024, 2049, 8192}) {
    moduli.insert(moduli.end(), {TwoTo(bits) - 1, TwoTo(bits - 1) + 1, RandomOdd(bits)});
  }
  return moduli;
}

TEST(ChoiceTest, ComparesWordsAtTheEdges) {
  const std::vector<Word> edges = {0,       1, 2, Word{1} << 63, (Word{1} << 63) - 1, ~Word{0} - 1,
                                   ~Word{0}};
  for (const Word a : edges) {
    for (const Word b : edges) {
      EXPECT_EQ(Declassify(Equal(a, b)), a == b);
      EXPECT_EQ(Select(LessThan(a, b), a, b), std::min(a, b));
      EXPECT_EQ(Declassify(LessThan(a, b)), a < b);
    }
  }
}

TEST(NatTest, BytesAreBigEndianAndKeepLeadingZeros) {
  const SecretBytes bytes = {0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  const Nat x = Nat::FromBytes(bytes, 88);
  EXPECT_EQ(ToZ(x), Z("010203040506070809", 16));
  EXPECT_EQ(x.ToBytes(11), bytes);
}

TEST(NatTest, ArithmeticMatchesGmp) {
  for (int round = 0; round < 500; ++round) {
    const Z a =
        round % 5 == 0 ? TwoTo(RandomBetween(1, 400)) - 1 : RandomOdd(RandomBetween(1, 400));
    const Z b = RandomOdd(RandomBetween(1, 400)) + round % 2;
    EXPECT_EQ(ToZ(ToNat(a) * ToNat(b)), a * b);
    EXPECT_EQ(ToZ(ToNat(a) % ToNat(b)), a % b);
    EXPECT_EQ(ToZ(ToNat(b) - 1), b - 1);
    EXPECT_EQ(Declassify(LessThan(ToNat(a), ToNat(b))), a < b);
    EXPECT_TRUE(Declassify(Equal(ToNat(a), ToNat(a, 1000))));
  }
}

TEST(ModulusTest, ArithmeticMatchesGmp) {
  for (const Z& m : OddModuli()) {
    const Modulus modulus(ToNat(m));
    const std::vector<Z> values = EdgesThenRandom(m, 5);
    for (const Z& a : values) {
      for (const Z& b : values) {
        const Nat x = ToNat(a, BitsOf(m));
        const Nat y = ToNat(b, BitsOf(m));
        EXPECT_EQ(ToZ(modulus.Add(x, y)), (a + b) % m);
        EXPECT_EQ(ToZ(modulus.Multiply(x, y)), a * b % m);
      }
    }
    for (const size_t exponent : {0, 1, 64, 1044, 16472}) {
      EXPECT_EQ(ToZ(modulus.PowerOfTwo(exponent)), TwoTo(exponent) % m);
    }
  }
}

void ExpectInverts(const Z& x, const Z& m) {
  const Inverse inverse = Invert(ToNat(x, BitsOf(m)), ToNat(m));
  ASSERT_EQ(Declassify(inverse.exists), gcd(x, m) == 1) << x << " mod " << m;
  if (gcd(x, m) == 1) {
    EXPECT_EQ(ToZ(inverse.value), InverseOf(x, m)) << x << " mod " << m;
  }
}

TEST(InverseTest, EverySmallCaseMatchesGmp) {
  for (int m = 3; m < 256; m += 2) {
    for (int x = 0; x < m; ++x) ExpectInverts(x, m);
  }
}

TEST(InverseTest, LongNumbersMatchGmp) {
  for (const Z& m : OddModuli()) {
    for (const Z& x : EdgesThenRandom(m, 20)) ExpectInverts(x, m);
    ExpectInverts(TwoTo(BitsOf(m) - 1), m);
  }
}

}  // namespace
}  // namespace bireme::test
