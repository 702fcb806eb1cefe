// Finds the memory in which an object keeps its numbers. It replaces operator new and delete, so it
// is for one thread, in a program of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace bireme::test {

// Calls `make`, `destroy` and `make` again. Returns the blocks of the second object whose
// counterparts in the first were wiped when it was destroyed: they hold numbers, and no pointers.
std::vector<std::span<uint8_t>> SecretBlocksOf(const std::function<void()>& make,
                                               const std::function<void()>& destroy);

}  // namespace bireme::test
