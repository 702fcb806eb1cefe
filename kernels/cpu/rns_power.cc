#include "kernels/cpu/rns_power.h"

#include <algorithm>

namespace bireme::cpu {
namespace {

// Where residue i of a prime lies in a number.
size_t PositionOf(const RnsLayout& layout, size_t i, size_t prime) {
  const size_t channels = layout.channels;
  const size_t base = i < channels ? 0 : layout.number() / 2 * RnsLayout::kLanes;
  const size_t channel = i < channels ? i : i - channels;
  return base + (channel / RnsLayout::kLanes * 2 + prime) * RnsLayout::kLanes +
         channel % RnsLayout::kLanes;
}

void Place(const RnsLayout& layout, const Limbs& residues, size_t prime, Numbers& x) {
  for (size_t i = 0; i < residues.size(); ++i) x.data()[PositionOf(layout, i, prime)] = residues[i];
}

Limbs Gather(const RnsLayout& layout, const Numbers& x, size_t prime) {
  Limbs residues(2 * static_cast<size_t>(layout.channels));
  for (size_t i = 0; i < residues.size(); ++i) residues[i] = x.data()[PositionOf(layout, i, prime)];
  return residues;
}

}  // namespace

std::optional<RnsShape> RnsShape::For(const InstructionSet& isa, size_t bits) {
  for (const RnsKernel& rns : std::span(isa.rns_kernels, isa.rns_kernel_count)) {
    const size_t most = RnsBases::MaxPrimeBits(rns.channels);
    if (bits > most) continue;
    if (4 * bits < 3 * most) break;
    return RnsShape{.isa = &isa, .kernel = &rns.kernel, .bases = &RnsBases::With(rns.channels)};
  }
  return std::nullopt;
}

RnsModulus::RnsModulus(const RnsShape& shape, const Modulus& p)
    : constants(shape.bases->ConstantsFor(p.value())),
      factor_squared(shape.bases->Encode(p.Reduce(shape.bases->factor() * shape.bases->factor()))) {
}

std::vector<Nat> RnsPowers(const RnsShape& shape, std::span<const RnsTask> tasks) {
  const auto& [isa, kernel, bases] = shape;
  const RnsLayout& layout = bases->layout();
  const size_t size = layout.number();
  size_t bits = 1;
  for (const RnsTask& task : tasks) bits = std::max(bits, task.exponent->bits);

  Numbers constants(*isa, layout.base(2));
  std::ranges::copy(bases->rows(), constants.data() + size * RnsLayout::kLanes);
  Numbers x(*isa, size);
  Numbers ones(*isa, size);
  Numbers table(*isa, (kernel->table_entries + 1) * size);
  Numbers exponents(*isa, WordsFor(bits) + 1);
  for (size_t prime = 0; prime < tasks.size(); ++prime) {
    const RnsTask& task = tasks[prime];
    Place(layout, task.modulus->constants, prime, constants);
    Place(layout, task.modulus->factor_squared, prime, table);
    Place(layout, bases->Encode(task.base), prime, x);
    Place(layout, bases->one(), prime, ones);
    for (size_t lane = prime; lane < RnsLayout::kLanes; lane += 2) {
      exponents.SetLimbs(lane, task.exponent->words);
    }
  }

  const Moduli moduli = {.limbs = constants.data(), .size = layout.number()};
  kernel->multiply(x.data(), x.data(), table.data(), moduli);
  kernel->multiply(table.data(), table.data(), ones.data(), moduli);
  kernel->power(x.data(), exponents.data(), static_cast<int>(bits), table.data(), moduli);
  kernel->multiply(x.data(), x.data(), ones.data(), moduli);
  isa->wipe_registers();

  std::vector<Nat> powers;
  powers.reserve(tasks.size());
  for (size_t prime = 0; prime < tasks.size(); ++prime) {
    powers.push_back(bases->Decode(Gather(layout, x, prime)));
  }
  return powers;
}

}  // namespace bireme::cpu
