// No kernel is trusted on a card until it has passed these there.
#pragma once

#include "kernels/offload/card.h"

namespace bireme::offload {

// The shape must give known answers, and its check must reject a wrong row. `host` gives the
// answers. Requires: the shape fits the card.
Status SelfTest(Card& card, const Tuning& tuning, const Engine& host, const RandomSource& random);

}  // namespace bireme::offload
