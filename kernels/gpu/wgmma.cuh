// The wgmma instruction at each width in use. Inline PTX must name every register, hence the
// macros.
#pragma once

#include <cstdint>

#include "kernels/gpu/qualifiers.h"

// clang-format off
#define BIREME_TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" \
                         #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define BIREME_NAMES_40 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" BIREME_TEN(1) BIREME_TEN(2) BIREME_TEN(3)
#define BIREME_NAMES_60 BIREME_NAMES_40 BIREME_TEN(4) BIREME_TEN(5)
#define BIREME_NAMES_100 BIREME_NAMES_60 BIREME_TEN(6) BIREME_TEN(7) BIREME_TEN(8) BIREME_TEN(9)

// NOLINTBEGIN(bugprone-macro-parentheses): `c` is an operand's constraint.
#define BIREME_D4(c) c(d[0]), c(d[1]), c(d[2]), c(d[3])
#define BIREME_D8(c, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3]), \
                        c(d[i + 4]), c(d[i + 5]), c(d[i + 6]), c(d[i + 7])
#define BIREME_D16(c, i) BIREME_D8(c, i), BIREME_D8(c, i + 8)
#define BIREME_D48(c) BIREME_D16(c, 0), BIREME_D16(c, 16), BIREME_D16(c, 32)
#define BIREME_D64(c) BIREME_D48(c), BIREME_D16(c, 48)
#define BIREME_D72(c) BIREME_D64(c), BIREME_D8(c, 64)
#define BIREME_D104(c) BIREME_D72(c), BIREME_D16(c, 72), BIREME_D16(c, 88)

#define BIREME_WGMMA_AS(columns, operands, add, ...)                                             \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k32.s32.u8.u8 " operands ", " #add ";" \
               : __VA_ARGS__ : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor))

// Starts d = a b, or d += a b.
#define BIREME_DEFINE_WGMMA(registers, columns, operands)                                        \
  template <bool kAdd>                                                                           \
  BIREME_DEVICE void StartWgmma(uint32_t (&d)[registers], const uint32_t* a, uint64_t descriptor) { \
    if constexpr (kAdd) BIREME_WGMMA_AS(columns, operands, 1, BIREME_D##registers("+r"));        \
    else BIREME_WGMMA_AS(columns, operands, 0, BIREME_D##registers("=r"));                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace bireme::gpu {

BIREME_DEFINE_WGMMA(4, 8, "{%0,%1,%2,%3}, {%4,%5,%6,%7}, %8")
BIREME_DEFINE_WGMMA(48, 96, "{" BIREME_NAMES_40 ",%40,%41,%42,%43,%44,%45,%46,%47}, {%48,%49,%50,%51}, %52")
BIREME_DEFINE_WGMMA(64, 128, "{" BIREME_NAMES_60 ",%60,%61,%62,%63}, {%64,%65,%66,%67}, %68")
BIREME_DEFINE_WGMMA(72, 144, "{" BIREME_NAMES_60 BIREME_TEN(6) ",%70,%71}, {%72,%73,%74,%75}, %76")
BIREME_DEFINE_WGMMA(104, 208, "{" BIREME_NAMES_100 ",%100,%101,%102,%103}, {%104,%105,%106,%107}, %108")
// clang-format on

}  // namespace bireme::gpu
