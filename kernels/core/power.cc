#include "kernels/core/power.h"

namespace bireme {

Status CheckModulus(const Nat& modulus) {
  if (modulus.bits() > kMaxModulusBits) {
    return InvalidArgumentError("the modulus is ", modulus.bits(), " bits but at most ",
                                kMaxModulusBits, " are supported");
  }
  // Public: true of every usable modulus.
  if (!Declassify(Choice::FromBit(modulus.bit(0)) & LessThan(Nat::FromWordVarTime(1), modulus))) {
    return InvalidArgumentError("the modulus must be odd and above 1");
  }
  return {};
}

}  // namespace bireme
