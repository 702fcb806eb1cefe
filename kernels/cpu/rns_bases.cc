#include "kernels/cpu/rns_bases.h"

#include <array>
#include <bit>
#include <map>
#include <mutex>

namespace bireme::cpu {
namespace {

constexpr Word kRadix = Word{1} << RnsLayout::kChannelBits;
// What each reduction in the kernel divides by.
constexpr int kRhoBits = 52;
constexpr Word kRho = Word{1} << kRhoBits;

// The largest primes below 2^48 are so far below it.
constexpr std::array<uint16_t, size_t{2} * RnsBases::kMaxChannels> kOffsets = {
    59,   65,   89,   93,   147,  165,  189,  233,  243,  257,  317,  329,  369,  459,  513,
    525,  527,  549,  567,  569,  627,  669,  765,  797,  825,  899,  915,  945,  1007, 1019,
    1047, 1049, 1137, 1185, 1209, 1269, 1277, 1295, 1307, 1355, 1383, 1407, 1427, 1503, 1505,
    1515, 1605, 1619, 1629, 1637, 1659, 1685, 1725, 1745, 1755, 1799, 1823, 1875, 1907, 1943,
    1955, 1967, 2009, 2037, 2079, 2099, 2103, 2105, 2193, 2229, 2267, 2295, 2303, 2337, 2355,
    2373, 2439, 2447, 2499, 2525, 2537, 2553, 2567, 2603, 2613, 2637, 2639, 2649};

Nat ProductOf(std::span<const Channel> base, const Channel* left_out = nullptr) {
  Nat product = Nat::FromWordVarTime(1);
  for (const Channel& other : base) {
    if (&other != left_out) product = product * Nat::FromWordVarTime(other.modulus());
  }
  return product;
}

// The same, modulo one channel.
Word ProductIn(const Channel& channel, std::span<const Channel> base) {
  Word product = 1;
  for (const Channel& other : base) {
    if (&other != &channel) product = channel.Multiply(product, other.modulus());
  }
  return product;
}

Word TimesRhoSquared(const Channel& channel, Word x) {
  return channel.Multiply(channel.Multiply(x, kRho), kRho);
}

// Returns 1 / m for each modulus of `base`, modulo the channel, with one inversion.
std::vector<Word> InversesIn(const Channel& channel, std::span<const Channel> base) {
  std::vector<Word> inverses;
  Word product = 1;
  for (const Channel& other : base) {
    inverses.push_back(product);
    product = channel.Multiply(product, other.modulus());
  }
  product = channel.Invert(product);
  for (size_t i = base.size(); i-- > 0;) {
    inverses[i] = channel.Multiply(inverses[i], product);
    product = channel.Multiply(product, base[i].modulus());
  }
  return inverses;
}

}  // namespace

Channel::Channel(Word modulus)
    : m_(modulus),
      negated_inverse_(NegatedInverse(modulus)),
      r_squared_(static_cast<Word>((~DoubleWord{0} % modulus + 1))) {}

Word Channel::Divide(DoubleWord x) const {
  const Word q = static_cast<Word>(x) * negated_inverse_;
  const auto quotient = static_cast<Word>((x + DoubleWord{q} * m_) >> kWordBits);
  const Word less = quotient - m_;
  return less + (m_ & Choice::FromBit(less >> (kWordBits - 1)).mask());
}

Word Channel::Multiply(Word a, Word b) const {
  return Divide(DoubleWord{Divide(DoubleWord{a} * b)} * r_squared_);
}

Word Channel::Invert(Word x) const {
  const Word exponent = m_ - 2;
  const Word base = Divide(DoubleWord{x} * r_squared_);
  Word power = base;
  for (size_t i = std::bit_width(exponent) - 1; i-- > 0;) {
    power = Divide(DoubleWord{power} * power);
    if ((exponent >> i & 1) != 0) power = Divide(DoubleWord{power} * base);
  }
  return Divide(power);
}

const RnsBases& RnsBases::With(int channels) {
  static std::mutex mutex;
  // Never destroyed, since a thread may still be signing when the process ends.
  static auto& built = *new std::map<int, RnsBases>;
  const std::scoped_lock lock(mutex);
  return built.try_emplace(channels, channels).first->second;
}

RnsBases::RnsBases(int channels)
    : layout_{channels},
      rows_(static_cast<size_t>(layout_.base(2) - layout_.base(0)) * RnsLayout::kLanes) {
  for (int i = 0; i < 2 * channels; ++i) channels_.emplace_back(kRadix - kOffsets[i]);
  for (const int which : {0, 1}) product_[which] = ProductOf(base(which));
  for (const Channel& b : base(1)) cofactors_.push_back(ProductOf(base(1), &b));
  for (const Channel& channel : channels_) {
    Word shift = 1;
    for (size_t i = 0; i <= factor().words().size(); ++i) {
      shift = channel.Multiply(channel.Multiply(shift, Word{1} << 32), Word{1} << 32);
    }
    entry_.push_back(shift);
  }

  for (int i = 0; i < channels; ++i) {
    FillChannelOfA(i);
    FillChannelOfB(i);
    const DoubleWord one = DoubleWord{1} << (kRhoBits + RnsLayout::kCoxBits);
    At(0, layout_.matrix() + i * layout_.row(), layout_.cox()) =
        static_cast<Limb>(one / base(1)[i].modulus());
  }
  for (const int which : {0, 1}) FinishBase(which);
  one_ = Encode(Nat::FromWordVarTime(1));
}

std::span<const Channel> RnsBases::base(int which) const {
  const size_t size = layout_.channels;
  return std::span(channels_).subspan(which * size, size);
}

Limb& RnsBases::At(int which, int row, int channel) {
  return rows_[(layout_.base(which) - layout_.base(0) + row) * RnsLayout::kLanes + channel];
}

void RnsBases::FillChannelOfA(int i) {
  const Channel& a = base(0)[i];
  a_scale_.push_back(a.modulus() - TimesRhoSquared(a, a.Invert(ProductIn(a, base(0)))));
  const Word product = a.Multiply(ProductIn(a, base(1)), kRho);
  At(0, layout_.factor(), i) = static_cast<Limb>(a.modulus() - product);
  for (int row = layout_.matrix(); const Word inverse : InversesIn(a, base(1))) {
    At(0, row, i) = static_cast<Limb>(a.Multiply(product, inverse));
    row += layout_.row();
  }
}

void RnsBases::FillChannelOfB(int j) {
  const Channel& b = base(1)[j];
  const Word cofactor = ProductIn(b, base(1));
  Word& entry = entry_[layout_.channels + j];
  entry = b.Multiply(entry, b.Invert(cofactor));
  At(1, layout_.factor(), j) =
      static_cast<Limb>(TimesRhoSquared(b, b.Multiply(cofactor, b.Invert(ProductIn(b, base(0))))));
  const Word rho_squared = TimesRhoSquared(b, 1);
  for (int row = layout_.matrix(); const Word inverse : InversesIn(b, base(0))) {
    At(1, row, j) = static_cast<Limb>(b.Multiply(inverse, rho_squared));
    row += layout_.row();
  }
}

void RnsBases::FinishBase(int which) {
  for (int i = 0; i < layout_.channels; ++i) {
    At(which, 0, i) = static_cast<Limb>(base(which)[i].modulus());
    At(which, layout_.inverses(), i) = static_cast<Limb>(base(which)[i].negated_inverse() % kRho);
  }
  for (int i = 0; i <= layout_.cox(); ++i) {
    DoubleWord sum = 0;
    for (int j = 0; j < layout_.channels; j += 2) {
      const int row = layout_.matrix() + j * layout_.row();
      sum += static_cast<DoubleWord>(At(which, row, i)) * At(which, row + layout_.row(), i);
    }
    At(which, layout_.start(), i) = -static_cast<Limb>(sum % kRho);
    At(which, layout_.start() + layout_.row(), i) = -static_cast<Limb>(sum / kRho);
  }
}

Limbs RnsBases::Encode(ConstWords x) const {
  // Horner's rule from the low end, which divides by 2^64 at each word. `entry_` undoes that.
  SecretVector<Word> sums(channels_.size());
  for (size_t at = 0; at < factor().words().size(); ++at) {
    const Word word = WordAt(x, at);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = channels_[i].Divide(DoubleWord{word} + sums[i]);
    }
  }
  Limbs residues(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    residues[i] = static_cast<Limb>(channels_[i].Divide(DoubleWord{sums[i]} * entry_[i]));
  }
  return residues;
}

Nat RnsBases::Decode(std::span<const Limb> residues) const {
  // The sum of y_j B / b_j, less B times the nearest integer to the sum of y_j / b_j.
  Nat sum = Nat::Zero(product_[1].bits() + kWordBits);
  Word estimate = kRadix / 2;
  for (size_t j = 0; j < cofactors_.size(); ++j) {
    const auto y = static_cast<Word>(residues[cofactors_.size() + j]);
    AddIf(Choice::True(), sum.words(), cofactors_[j] * Nat::FromWords({&y, 1}, kWordBits));
    estimate += y;
  }
  const Word excess = estimate / kRadix;
  SubtractIf(Choice::True(), sum.words(), product_[1] * Nat::FromWords({&excess, 1}, kWordBits));
  return sum;
}

Limbs RnsBases::ConstantsFor(const Nat& prime) const {
  Limbs constants = Encode(prime);
  for (size_t i = 0; i < a_scale_.size(); ++i) {
    const Channel& a = channels_[i];
    constants[i] = static_cast<Limb>(a.Multiply(a.Invert(constants[i]), a_scale_[i]));
  }
  return constants;
}

}  // namespace bireme::cpu
