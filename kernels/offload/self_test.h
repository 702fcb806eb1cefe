// No kernel is trusted on a card until it has passed these there.
#pragma once

#include "kernels/offload/card.h"
#include "kernels/offload/options.h"

namespace bireme::offload {

// The shape must give known answers, and its check must reject a wrong row. `host` gives the
// answers. Requires: the shape fits the card.
Status SelfTest(Card& card, int shape, const Engine& host, const RandomSource& random);

// What follows a failed self-test.
enum class OnFailure : uint8_t { kStop, kFallBack };

// Tests the kernels that the options ask for, and enters them in the card. To fall back is to warn,
// and to try mma.sync after wgmma or do without the channel kernel. Fails if the card is of no use.
Status ChooseKernels(Card& card, const GpuOptions& options, OnFailure on_failure,
                     const Engine& host, const RandomSource& random);

}  // namespace bireme::offload
