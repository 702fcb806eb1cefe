// The SIMD engines' kernels on plain C++ twins of their special instructions, so that any machine,
// and Valgrind, can run them.
#pragma once

#include "kernels/cpu/kernel.h"

namespace bireme::test {

extern const cpu::InstructionSet kEmulatedIfma;
extern const cpu::InstructionSet kEmulatedAvx2;

}  // namespace bireme::test
