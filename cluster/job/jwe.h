// The scheme that a JWE's header names.
#pragma once

#include "cluster/records/jwe_header.h"
#include "service/rsa/scheme.h"

namespace bireme::cluster {

// Null, unless the algorithm is one of RSA.
const Scheme* SchemeOfJwe(JweAlgorithm algorithm);

}  // namespace bireme::cluster
