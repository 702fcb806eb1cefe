#include "kernels/emulator/host_arch.h"

namespace bireme::gpu {
namespace {

// Eight rows or columns of 32 bytes, widened so that the compiler can use its dot products.
using Octet = std::array<std::array<int16_t, 32>, 8>;

// Lane 4g + t has bytes 4t to 4t + 3 of line g, so a register's bytes lie line by line.
Octet Widen(const uint32_t* first_half, const uint32_t* second_half) {
  Octet lines;
  for (int g = 0; g < 8; ++g) {
    std::copy_n(reinterpret_cast<const uint8_t*>(first_half) + 16 * g, 16, lines[g].data());
    std::copy_n(reinterpret_cast<const uint8_t*>(second_half) + 16 * g, 16, &lines[g][16]);
  }
  return lines;
}

}  // namespace

void MultiplyTiles(const std::array<uint32_t*, 4>& d, const std::array<const uint32_t*, 4>& a,
                   const std::array<const uint32_t*, 2>& b) {
  const Octet columns = Widen(b[0], b[1]);
  for (int half = 0; half < 2; ++half) {
    const Octet rows = Widen(a[half], a[half + 2]);
    for (int g = 0; g < 8; ++g) {
      for (int column = 0; column < 8; ++column) {
        int sum = 0;
#pragma GCC unroll 1  // Or it is unrolled before it can be vectorised.
        for (int k = 0; k < 32; ++k) sum += rows[g][k] * columns[column][k];
        d[2 * half + column % 2][4 * g + column / 2] += sum;
      }
    }
  }
}

}  // namespace bireme::gpu
