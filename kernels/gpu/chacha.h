// The ChaCha20 block function (RFC 8439), which stretches a launch's seed on the device.
#pragma once

#include <cstdint>

#include "kernels/gpu/qualifiers.h"

namespace bireme::gpu {

BIREME_HOST_DEVICE void QuarterRound(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
  const auto mix = [](uint32_t& sum, uint32_t addend, uint32_t& mixed, int rotation) {
    sum += addend;
    mixed ^= sum;
    mixed = mixed << rotation | mixed >> (32 - rotation);
  };
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

// The key has 8 words, and serves one launch only, so the nonce is zero.
BIREME_HOST_DEVICE void ChaCha20(const uint32_t* key, uint32_t counter, uint32_t (&x)[16]) {
  const uint32_t start[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key[0],
                              key[1],     key[2],     key[3],     key[4],     key[5],
                              key[6],     key[7],     counter};
  BIREME_UNROLLED for (int i = 0; i < 16; ++i) x[i] = start[i];
  BIREME_ROLLED for (int round = 0; round < 20; round += 2) {
    BIREME_UNROLLED for (int i = 0; i < 4; ++i) QuarterRound(x[i], x[4 + i], x[8 + i], x[12 + i]);
    BIREME_UNROLLED for (int i = 0; i < 4; ++i) {
      QuarterRound(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
    }
  }
  BIREME_UNROLLED for (int i = 0; i < 16; ++i) x[i] += start[i];
}

}  // namespace bireme::gpu
