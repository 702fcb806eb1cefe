// The test that an engine passes before it is used.
#pragma once

#include "kernels/core/engine.h"

namespace bireme {

// Takes an RSA-2048 root with a known answer in every row of a full batch, and makes sure that the
// check withholds a row that was computed with a wrong exponent.
Status SelfTest(const Engine& engine, const RandomSource& random);

}  // namespace bireme
