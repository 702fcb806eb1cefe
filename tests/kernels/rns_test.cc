// The RNS kernel of a lone request: its bases, its bounds, and its results.
#include <deque>
#include <set>

#include "kernels/cpu/rns_power.h"
#include "tests/support/engines.h"
#include "tests/support/gmp.h"

namespace bireme::test {
namespace {

using cpu::RnsBases;
using cpu::RnsLayout;

std::span<const cpu::RnsKernel> RnsKernelsOf(const cpu::InstructionSet& isa) {
  return {isa.rns_kernels, static_cast<size_t>(isa.rns_kernel_count)};
}

TEST(RnsBases, ChannelsAreDistinctPrimesCloseEnoughToTheRadixForTheEstimate) {
  const RnsBases& bases = RnsBases::With(RnsBases::kMaxChannels);
  const RnsLayout& layout = bases.layout();
  std::set<Z> moduli;
  for (const int which : {0, 1}) {
    const size_t first =
        static_cast<size_t>(layout.base(which) - layout.base(0)) * RnsLayout::kLanes;
    for (const cpu::Limb m : bases.rows().subspan(first, layout.channels)) moduli.emplace(m);
  }
  EXPECT_EQ(moduli.size(), 2 * RnsBases::kMaxChannels);
  for (const Z& m : moduli) {
    EXPECT_NE(mpz_probab_prime_p(m.get_mpz_t(), 30), 0) << m;
    EXPECT_TRUE(m < TwoTo(48) && m > TwoTo(48) - TwoTo(12)) << m;
  }
}

// The argument of docs/rns.md, in units of 2^48. A reduction gives at most sum / 16 + 1.
TEST(RnsBases, NoFactorOverflowsAndProductsStayBounded) {
  const auto reduced = [](double sum) { return sum / 16 + 1; };
  for (const cpu::RnsKernel& kernel : RnsKernelsOf(*FindInstructionSet("ifma_emulated"))) {
    const double channels = kernel.channels;
    constexpr double kInA = 5;
    constexpr double kInB = 1.4;
    const double digit = reduced(reduced(kInA * kInA));
    const double extended = reduced(channels * digit);
    EXPECT_LT(std::max({extended, digit + 1, kInB + 1, kInA}), 16);  // Each fits 52 bits.
    EXPECT_LE(reduced(extended + reduced(kInB * kInB)), kInB);
    EXPECT_LE(reduced(channels * kInB + 1), kInA);

    // Values are in units of the longest prime. They stay far below B, as the estimate needs.
    const RnsBases& bases = RnsBases::With(kernel.channels);
    const Z room = ToZ(bases.factor()) / TwoTo(RnsBases::MaxPrimeBits(kernel.channels));
    constexpr double kValue = 64;
    EXPECT_LE(kValue * kValue / room.get_d() + channels * digit, kValue);
    EXPECT_LT(kValue / room.get_d(), 0.25);
  }
}

class RnsTest : public EngineTest {
 protected:
  struct Case {
    Z modulus, exponent, base;
  };

  void SetUp() override {
    EngineTest::SetUp();
    if (!IsSkipped()) {
      ASSERT_GT(isa().rns_kernel_count, 0);
    }
  }

  void ExpectPowers(const cpu::RnsKernel& kernel, const std::vector<Case>& cases) const {
    const cpu::RnsShape shape{
        .isa = &isa(), .kernel = &kernel.kernel, .bases = &RnsBases::With(kernel.channels)};
    std::deque<std::tuple<cpu::RnsModulus, cpu::LaneExponent, Nat>> held;
    std::vector<cpu::RnsTask> tasks;
    for (const Case& one : cases) {
      const auto& [modulus, exponent, base] =
          held.emplace_back(cpu::RnsModulus(shape, Modulus(ToNat(one.modulus))),
                            cpu::LaneExponent(ToNat(one.exponent)), ToNat(one.base));
      tasks.push_back({.modulus = &modulus, .exponent = &exponent, .base = base});
    }
    const std::vector<Nat> powers = cpu::RnsPowers(shape, tasks);
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto& [m, exponent, base] = cases[i];
      EXPECT_EQ(Mod(ToZ(powers[i]), m), PowerOf(base, exponent, m)) << kernel.channels;
      EXPECT_LT(ToZ(powers[i]), 64 * m);
    }
  }
};

TEST_P(RnsTest, PowersMatchGmpAtTheEdges) {
  for (const cpu::RnsKernel& kernel : RnsKernelsOf(isa())) {
    const size_t bits = RnsBases::MaxPrimeBits(kernel.channels);
    const Z longest = TwoTo(bits) - 1;
    const Z shortest = RandomOdd(bits * 3 / 4);
    for (const Z& base : EdgesThenRandom(longest, 5)) {
      const Case first = {.modulus = longest, .exponent = RandomOdd(70), .base = base};
      const Case second = {.modulus = shortest, .exponent = base % 16, .base = base % shortest};
      ExpectPowers(kernel, {first, second});
      ExpectPowers(kernel, {second});
    }
  }
}

// Every way to share the primes out among the lanes and the RNS kernel.
TEST_P(RnsTest, RootsOfEverySmallBatchMatchGmp) {
  for (const TestKey& key : {TestKey::Random({800, 790}), TestKey::Random({790, 790, 790})}) {
    ASSERT_TRUE(cpu::RnsShape::For(isa(), BitsOf(key.primes[0])));
    const auto root = Must(engine().PrepareRoot(key.factors()));
    Blinder blinder(SeededRandom);
    for (size_t count = 1; count <= 7; ++count) {
      std::vector<Z> inputs = {key.primes[count % 2]};
      while (inputs.size() < count) inputs.push_back(RandomBelow(key.n));
      Batch rows = ToBatch(inputs, key.bits());
      root->Run(rows, blinder);
      for (size_t i = 0; i < count; ++i)
        EXPECT_EQ(ToZ(rows.row(i)), key.RootOf(inputs[i])) << count;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, RnsTest, testing::Values("ifma", "ifma_emulated"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace bireme::test
