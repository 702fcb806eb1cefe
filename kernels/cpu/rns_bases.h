// The two bases of the Cox-Rower kernel, and the ways into and out of them. docs/rns.md has the
// formulas. The bases are public and the same for every key; what passes through them is secret.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/modulus.h"
#include "kernels/cpu/numbers.h"
#include "kernels/cpu/rns_layout.h"

namespace bireme::cpu {

// Arithmetic modulo one prime just below 2^48. Results are fully reduced.
class Channel {
 public:
  explicit Channel(Word modulus);

  Word modulus() const { return m_; }
  Word negated_inverse() const { return negated_inverse_; }

  // Returns x / 2^64. Requires: x < 2^64 m.
  Word Divide(DoubleWord x) const;
  Word Multiply(Word a, Word b) const;
  // Zero for zero.
  Word Invert(Word x) const;

 private:
  Word m_;
  Word negated_inverse_;
  Word r_squared_;  // 2^128 mod m
};

// Immutable and thread-safe.
class RnsBases {
 public:
  static constexpr int kMaxChannels = 44;

  // Built at first use. Requires: an even number up to kMaxChannels.
  static const RnsBases& With(int channels);
  explicit RnsBases(int channels);

  // The longest prime for which the kernel's numbers stay within its bounds.
  static constexpr size_t MaxPrimeBits(int channels) {
    return RnsLayout::kChannelBits * channels - 10;
  }

  const RnsLayout& layout() const { return layout_; }
  // The product of base a, which is the Montgomery factor.
  const Nat& factor() const { return product_[0]; }
  // The kernel's constants, but for the first number.
  std::span<const Limb> rows() const { return rows_; }

  const Limbs& one() const { return one_; }

  // A number's residues: base a, then base b. Requires: x < factor().
  Limbs Encode(ConstWords x) const;
  // Requires: residues as the kernel leaves them.
  Nat Decode(std::span<const Limb> residues) const;
  // The constants that belong to a prime, in the order of its residues.
  Limbs ConstantsFor(const Nat& prime) const;

 private:
  std::span<const Channel> base(int which) const;
  Limb& At(int which, int row, int channel);
  void FillChannelOfA(int i);
  void FillChannelOfB(int j);
  void FinishBase(int which);

  RnsLayout layout_;
  std::vector<Channel> channels_;
  Nat product_[2];
  std::vector<Nat> cofactors_;  // B / b_j
  std::vector<Word> entry_;     // What Encode multiplies by.
  std::vector<Word> a_scale_;   // -2^104 / (A / a_i) mod a_i
  std::vector<Limb> rows_;
  Limbs one_;
};

}  // namespace bireme::cpu
