// Each kernel's products, at the limbs that random inputs never reach.
#include <set>

#include "kernels/core/power.h"
#include "kernels/cpu/ring.h"
#include "tests/support/engines.h"
#include "tests/support/gmp.h"

namespace bireme::test {
namespace {

using cpu::Numbers;
using cpu::Shape;

class MontgomeryTest : public EngineTest {
 protected:
  // Each kernel at its least and its greatest size.
  std::vector<Shape> EdgeShapes() const {
    std::vector<Shape> shapes;
    for (const cpu::Kernel& kernel : std::span(isa().kernels, isa().kernel_count)) {
      for (const size_t limbs : std::set<size_t>{static_cast<size_t>(kernel.step),
                                                 static_cast<size_t>(kernel.max_limbs)}) {
        shapes.push_back({.isa = &isa(), .kernel = &kernel, .limbs = limbs});
        if (const Shape alone = shapes.back().Alone(); alone != shapes.back())
          shapes.push_back(alone);
      }
    }
    return shapes;
  }

  // Numbers of `bits` bits whose limbs are all as large as they can be, of either sign.
  std::vector<Z> Extremes(size_t bits) const {
    Z halves = 0;
    for (size_t bit = isa().limb_bits - 1; bit < bits - 1; bit += isa().limb_bits)
      halves += TwoTo(bit);
    const Z ones = halves >> (isa().limb_bits - 1);
    const Z top = TwoTo(bits - 1);
    return {TwoTo(bits) - 1, top + halves - ones, top + halves - ones + 1, top - halves};
  }

  static Z ValueIn(const Shape& shape, const Numbers& x, size_t lane) {
    Z value = 0;
    for (size_t i = x.size(); i-- > 0;)
      value = (value << shape.isa->limb_bits) + x.data()[i * shape.isa->lanes + lane];
    return value;
  }

  // The product must be right, and loose.
  void ExpectProduct(const Shape& shape, const Z& a, const Z& b, const Z& m) const {
    const size_t lane = RandomBetween(0, shape.isa->lanes - 1);
    cpu::Ring ring(shape);
    ring.SetModulus(lane, cpu::LaneModulus(shape, Modulus(ToNat(m))));
    Numbers x = ring.Zeros();
    Numbers y = ring.Zeros();
    x.SetValue(lane, ToNat(a));
    y.SetValue(lane, ToNat(b));
    a == b ? ring.Square(x) : ring.Multiply(x, y);

    const Z product = ValueIn(shape, x, lane);
    const Z expected = Mod(a * b * InverseOf(TwoTo(shape.r_bits()), m), m);
    EXPECT_EQ(Mod(product, m), expected) << shape.limbs << " limbs";
    EXPECT_TRUE(isa().balanced ? abs(product) < m : product >= 0 && product < 2 * m);
    ring.Canonicalize(x);
    EXPECT_EQ(ValueIn(shape, x, lane), expected) << shape.limbs << " limbs";
  }
};

TEST_P(MontgomeryTest, ExtremeOperandsAndModuliMatchGmp) {
  for (const Shape& shape : EdgeShapes()) {
    const size_t bits = shape.r_bits() - cpu::kSpareBits;
    for (const Z& m : Extremes(bits)) {
      for (const Z& a : Extremes(bits)) {
        for (const Z& b : Extremes(bits)) ExpectProduct(shape, a, b, m | TwoTo(bits - 1) | 1);
      }
    }
  }
}

TEST_P(MontgomeryTest, ExtremeQuotientsMatchGmp) {
  for (const Shape& shape : EdgeShapes()) {
    const size_t bits = shape.r_bits() - cpu::kSpareBits;
    const Z r = TwoTo(shape.r_bits());
    for (const Z& pattern : Extremes(bits)) {
      const Z m = pattern | TwoTo(bits - 1) | 1;
      for (const Z& quotient : Extremes(shape.r_bits())) {
        // a b + q m is a multiple of R, in all but the top bits of q.
        const Z b = Mod(-quotient * m * InverseOf(m - 2, r), r) % TwoTo(bits - 1);
        ExpectProduct(shape, m - 2, b, m);
      }
    }
  }
}

// Karatsuba's differences are largest, and their borrows run furthest, between such blocks.
TEST_P(MontgomeryTest, MixturesOfExtremeLimbsMatchGmp) {
  const Z top = TwoTo(isa().limb_bits);
  const std::vector<Z> limbs = {0, 1, top - 1, top / 2, top / 2 - 1};
  for (const Shape& shape : EdgeShapes()) {
    const size_t bits = shape.r_bits() - cpu::kSpareBits;
    const auto mixture = [&](size_t run) {
      Z x = 0;
      for (size_t i = 0, choice = 0; i < shape.limbs; ++i) {
        if (i % run == 0) choice = RandomBetween(0, limbs.size() - 1);
        x = x * top + limbs[choice];
      }
      return Mod(x, TwoTo(bits));
    };
    for (size_t run = 1; run <= 12; ++run) {
      const Z m = mixture(run) | TwoTo(bits - 1) | 1;
      const Z a = mixture(run);
      ExpectProduct(shape, a, a, m);
      ExpectProduct(shape, a, mixture(run), m);
    }
  }
}

TEST_P(MontgomeryTest, LargestPermittedSumsStayLoose) {
  for (const Shape& shape : EdgeShapes()) {
    const Z m = TwoTo(shape.r_bits() - cpu::kSpareBits) - 1;
    const Z loose = isa().balanced ? Z(m - 1) : Z(2 * m - 1);
    ExpectProduct(shape, 5 * loose, loose, m);
    ExpectProduct(shape, 2 * loose, 2 * loose, m);
  }
}

TEST_P(MontgomeryTest, EveryModulusSizeHasAKernelWithRoomToSpare) {
  for (size_t bits = 2; bits <= kMaxModulusBits; ++bits) {
    const Shape shape = Shape::For(isa(), bits);
    ASSERT_NE(shape.kernel, nullptr) << bits;
    ASSERT_GE(shape.r_bits(), bits + cpu::kSpareBits);
  }
}

BIREME_ON_EVERY_ENGINE(MontgomeryTest);

}  // namespace
}  // namespace bireme::test
