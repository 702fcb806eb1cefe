// Other libraries, as contenders in this process.
#pragma once

#include <string>

#include "service/base/bytes.h"
#include "service/bench/measure.h"

namespace bireme::bench {

// Each is shown to give a right result before it is timed. `library` is a shared object's path.

// A libcrypto of any release from 3.0, apart from ours. It pads, blinds and checks, as bireme does.
// Its name is its version.
Result<Contender> LibcryptoPeer(const std::string& library, ByteView key_pem);

// Intel's crypto_mb: eight bare CRT operations a call. Unavailable on a CPU without IFMA.
Result<Contender> CryptoMbPeer(const std::string& library, ByteView key_pem);

// GMP: a bare mpz_powm_sec for each prime.
Result<Contender> GmpPeer(ByteView key_pem);

}  // namespace bireme::bench
