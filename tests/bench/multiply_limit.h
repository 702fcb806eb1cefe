// How fast a core could sign if it did nothing but multiply limbs.
#pragma once

#include <optional>
#include <string_view>

#include "service/bench/measure.h"

namespace bireme::bench {

// Runs the engine's multiply instruction without pause, and counts one operation for as many as the
// two powers of a signature take by the schoolbook method, with windows of 5 bits. None unless the
// engine is ifma or avx2.
std::optional<Contender> MultiplyLimit(std::string_view engine, size_t bits);

}  // namespace bireme::bench
