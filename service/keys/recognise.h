// Tells a private key's file from others, so that it is not overwritten.
#pragma once

#include "service/base/bytes.h"

namespace bireme {

// True also for a key that bireme cannot use: one that is encrypted, damaged or not RSA.
bool HoldsPrivateKey(ByteView file);

}  // namespace bireme
