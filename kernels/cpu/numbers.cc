#include "kernels/cpu/numbers.h"

#include <algorithm>
#include <cstring>
#include <memory>

namespace bireme::cpu {
namespace {

// Writes limb i to out[i * stride].
void Split(const InstructionSet& isa, ConstWords x, Limb* out, size_t size, size_t stride) {
  const size_t bits = isa.limb_bits;
  const Word mask = (Word{1} << bits) - 1;
  const Word offset = isa.balanced ? Word{1} << (bits - 1) : 0;
  Word carry = 0;
  const auto put = [&](Word field) {
    const Word sum = (field & mask) + offset + carry;
    *out = static_cast<Limb>((sum & mask) - offset);
    out += stride;
    carry = sum >> bits;
  };
  // At 29, 52 or 58 bits, each limb lies within the eight bytes from its first.
  const std::span<const std::byte> bytes = std::as_bytes(x);
  size_t at = 0;
  for (; at < size * bits && at / 8 + sizeof(Word) <= bytes.size(); at += bits) {
    Word field = 0;
    std::memcpy(&field, &bytes[at / 8], sizeof(Word));
    put(field >> at % 8);
  }
  for (; at < size * bits; at += bits) put(WordAt(x, at / kWordBits) >> at % kWordBits);
}

Limb* Align(Limbs& storage) {
  void* start = storage.data();
  size_t room = storage.size() * sizeof(Limb);
  return static_cast<Limb*>(std::align(kAlignment, room - kAlignment, start, room));
}

}  // namespace

Limbs ToLimbs(const InstructionSet& isa, ConstWords x, size_t size) {
  Limbs limbs(size);
  Split(isa, x, limbs.data(), size, 1);
  return limbs;
}

Numbers::Numbers(const InstructionSet& isa, size_t size)
    : isa_(&isa),
      size_(size),
      lanes_(isa.lanes),
      storage_(size * lanes_ + kAlignment / sizeof(Limb)),
      data_(Align(storage_)) {}

void Numbers::SetLimbs(size_t lane, std::span<const Limb> limbs) {
  const size_t stride = lanes_;
  for (size_t i = 0; i < limbs.size(); ++i) data_[i * stride + lane] = limbs[i];
}

void Numbers::SetValue(size_t lane, ConstWords x) { Split(*isa_, x, data_ + lane, size_, lanes_); }

void Numbers::GetValue(size_t lane, Words x) const {
  const size_t bits = isa_->limb_bits;
  const size_t stride = lanes_;
  const size_t size = size_;
  size_t next = 0;
  Word pending = 0;  // What is left of the last limb read: `held` bits.
  size_t held = 0;
  for (Word& word : x) {
    Word value = pending;
    for (pending = 0; held < kWordBits && next < size; held += bits) {
      const auto limb = static_cast<Word>(data_[next++ * stride + lane]);
      value |= limb << held;
      pending = limb >> 1 >> (63 - held);
    }
    word = value;
    held -= std::min(held, kWordBits);
  }
}

void Numbers::CopyLane(size_t lane, const Numbers& from, size_t from_lane) {
  const size_t stride = lanes_;
  const size_t from_stride = from.lanes_;
  const size_t size = std::min(size_, from.size_);
  for (size_t i = 0; i < size; ++i) {
    data_[i * stride + lane] = from.data_[i * from_stride + from_lane];
  }
}

void Numbers::CopyLimbs(const Numbers& from, size_t first) {
  const size_t count = std::min(size_, from.size_ - first) * lanes_;
  std::copy_n(from.data_ + first * lanes_, count, data_);
  std::fill_n(data_ + count, size_ * lanes_ - count, 0);
}

}  // namespace bireme::cpu
