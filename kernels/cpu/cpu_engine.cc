#include "kernels/cpu/cpu_engine.h"

#include "kernels/cpu/lane_power.h"
#include "kernels/cpu/lane_root.h"

namespace bireme::cpu {

Result<std::unique_ptr<Power>> CpuEngine::PreparePower(const Nat& modulus, const Nat& exponent,
                                                       Exponent secrecy) const {
  if (modulus.bits() > kMaxModulusBits) {
    return InvalidArgumentError("the modulus is ", modulus.bits(), " bits but at most ",
                                kMaxModulusBits, " are supported");
  }
  // Public: true of every usable modulus.
  if (!Declassify(Choice::FromBit(modulus.bit(0)) & LessThan(Nat::FromWordVarTime(1), modulus))) {
    return InvalidArgumentError("the modulus must be odd and above 1");
  }
  return MakeLanePower(isa_, Modulus(modulus), exponent, secrecy);
}

Result<std::unique_ptr<Root>> CpuEngine::PrepareRoot(const Factors& factors) const {
  return SuitsLaneRoot(factors) ? MakeLaneRoot(isa_, factors) : Engine::PrepareRoot(factors);
}

}  // namespace bireme::cpu
