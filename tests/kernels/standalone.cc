// Runs every kernel of an engine with nothing but kernels/, for CPUs that exist here only in an
// emulator. Usage: standalone ENGINE. Prints the engine's name if all is well.
#include <algorithm>
#include <cstdio>
#include <random>

#include "kernels/engines.h"

namespace bireme {
namespace {

Status Random(std::span<std::byte> out) {
  static std::mt19937 generator;  // NOLINT(bugprone-random-generator-seed): a repeatable test.
  for (std::byte& byte : out) byte = static_cast<std::byte>(generator());
  return {};
}

Result<Nat> RandomOdd(size_t bits) {
  SecretBytes bytes(bits / 8);
  BIREME_RETURN_IF_ERROR(Random(std::as_writable_bytes(std::span(bytes))));
  bytes.back() |= 1;
  return Nat::FromBytes(bytes, bits);
}

// The oracle is the scalar code, which shares nothing with the kernels.
Nat ScalarPower(const Modulus& m, const Nat& x, const Nat& exponent) {
  Nat power = m.PowerOfTwo(0);
  for (size_t i = exponent.bits(); i-- > 0;) {
    power = m.Multiply(power, power);
    if (exponent.bit(i) == 1) power = m.Multiply(power, x);
  }
  return power;
}

Status CheckPowers(const Engine& engine, size_t bits, Exponent secrecy) {
  BIREME_ASSIGN_OR_RETURN(const Nat m, RandomOdd(bits));
  BIREME_ASSIGN_OR_RETURN(const Nat exponent, RandomOdd(secrecy == Exponent::kSecret ? 72 : 16));
  BIREME_ASSIGN_OR_RETURN(const auto power, engine.PreparePower(m, exponent, secrecy));
  Batch rows(engine.full_rows(bits), WordsFor(bits));
  for (size_t i = 0; i < rows.rows(); ++i) {
    BIREME_RETURN_IF_ERROR(Random(std::as_writable_bytes(rows.row(i))));
  }
  BIREME_ASSIGN_OR_RETURN(const Batch results, power->Run(rows));
  const Modulus modulus(m);
  for (size_t i = 0; i < rows.rows(); ++i) {
    const Nat x = Nat::FromWords(rows.row(i), rows.width() * kWordBits) % m;
    if (!std::ranges::equal(results.row(i), ScalarPower(modulus, x, exponent).words())) {
      return InternalError("wrong power at ", bits, " bits");
    }
  }
  return {};
}

Status Check(std::string_view name) {
  BIREME_ASSIGN_OR_RETURN(const auto engine, OpenEngine(name, Random));
  for (const size_t bits : {256, 680, 1024, 1360, 1536, 2048, 2560, 3072, 4096, 8192}) {
    BIREME_RETURN_IF_ERROR(CheckPowers(*engine, bits, Exponent::kSecret));
    BIREME_RETURN_IF_ERROR(CheckPowers(*engine, bits, Exponent::kPublic));
  }
  std::puts(std::string(engine->name()).c_str());
  return {};
}

}  // namespace
}  // namespace bireme

int main(int argc, char** argv) {
  const bireme::Status status = bireme::Check(argc > 1 ? argv[1] : "auto");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
