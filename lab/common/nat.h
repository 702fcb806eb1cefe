// Between GMP's integers and the kernels' numbers.
#pragma once

#include "kernels/core/nat.h"
#include "lab/common/integer.h"

namespace bireme::lab {

// Requires: x >= 0.
inline Nat ToNat(const Integer& x) {
  Nat nat = Nat::Zero(BitLength(x));
  if (x != 0) mpz_export(nat.words().data(), nullptr, -1, sizeof(Word), 0, 0, x.get_mpz_t());
  return nat;
}

inline Integer ToInteger(ConstWords x) {
  Integer integer;
  mpz_import(integer.get_mpz_t(), x.size(), -1, sizeof(Word), 0, 0, x.data());
  return integer;
}

}  // namespace bireme::lab
