#include "lab/pearson/decrypt.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "kernels/mesh/powers.h"
#include "lab/common/nat.h"
#include "lab/pearson/multiplier.h"

namespace bireme::lab::pearson {
namespace {

Status TakeHalf(const Key& key, size_t i, const Integer& c, Method method, Decryption& out) {
  const auto& [prime, exponent] = key.halves[i];
  if (method == Method::kReciprocal) {
    out.halves[i] = Reciprocal(prime).Power(Mod(c, prime), exponent, out.tallies[i]);
  } else if (method == Method::kMontgomery) {
    out.halves[i] = RadixMontgomery(prime).Power(c, exponent, out.tallies[i]);
  } else {
    BIREME_ASSIGN_OR_RETURN(const auto rns, RnsPower::For(key.halves[i], LengthsOf(key.halves)));
    out.halves[i] = rns.Run(c, out.tallies[i]);
  }
  return {};
}

Result<Decryption> OnThreads(const Key& key, const Integer& c, Method method) {
  const size_t count = key.halves.size();
  Decryption out{.halves = std::vector<Integer>(count), .tallies = std::vector<Tally>(count)};
  std::vector<Status> statuses(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    threads.emplace_back([&, i] { statuses[i] = TakeHalf(key, i, c, method, out); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Status& status : statuses) BIREME_RETURN_IF_ERROR(status);
  return out;
}

Result<Decryption> OnSimulator(const Key& key, const Integer& c) {
  BIREME_ASSIGN_OR_RETURN(const Simulation simulation, Simulate(key.halves, c));
  return Decryption{.halves = simulation.powers, .simulation = simulation};
}

Result<Decryption> OnKernel(const Key& key, const Integer& c) {
  std::vector<Factor> factors;
  factors.reserve(key.halves.size());
  for (const auto& [prime, exponent] : key.halves) {
    factors.push_back({.prime = ToNat(prime), .exponent = ToNat(exponent)});
  }
  BIREME_ASSIGN_OR_RETURN(const auto powers, mesh::Powers::Prepare(factors, mesh::LoadOnHost));
  Batch rows(1, WordsFor(BitLength(key.n)));
  const Nat row = ToNat(c);
  std::ranges::copy(row.words(), rows.row(0).begin());
  BIREME_ASSIGN_OR_RETURN(const std::vector<Batch> results, powers.RunUnreduced(rows));
  Decryption out;
  for (const Batch& result : results) out.halves.push_back(ToInteger(result.row(0)));
  return out;
}

Result<Decryption> TakeHalves(const Key& key, const Integer& c, Method method) {
  if (method == Method::kSimulator) return OnSimulator(key, c);
  return method == Method::kKernel ? OnKernel(key, c) : OnThreads(key, c, method);
}

}  // namespace

Result<Decryption> Decrypt(const Key& key, const Integer& c, Method method) {
  if (c < 0 || c >= key.n) {
    return InvalidArgumentError("the ciphertext is not below the modulus; is it for this key?");
  }
  BIREME_ASSIGN_OR_RETURN(Decryption out, TakeHalves(key, c, method));
  out.message = key.Recombine(out.halves);
  if (PowerMod(out.message, key.e, key.n) == c) return out;
  return InternalError("the result failed its check and was withheld; the key may be damaged");
}

}  // namespace bireme::lab::pearson
