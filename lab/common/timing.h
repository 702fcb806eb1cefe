// Times tasks against each other.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace bireme::lab {

// Runs the tasks in turn, round after round, for about `seconds` in all and three rounds at least.
// Returns each task's CPU seconds per call. A shared machine changes speed from moment to moment,
// so each is the first task's median time, times the median of its ratios to that within a round.
std::vector<double> TimeInTurn(std::span<const std::function<void()>> tasks, double seconds);

// Keeps the compiler from dropping the computation of a value that is only timed.
template <class T>
void Keep(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

}  // namespace bireme::lab
