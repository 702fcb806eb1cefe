// libFuzzer's entry points. The last argument is the folder of inputs, which gets the seeds; or it
// is one input to try again.
#include <cstdint>
#include <filesystem>

#include "service/base/bytes.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/target.h"

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::filesystem::path folder = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(folder)) return 0;
  int number = 0;
  for (const std::string& seed : bireme::fuzz::Seeds()) {
    bireme::fuzz::Put(folder / ("seed-" + std::to_string(++number)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  bireme::fuzz::Try(bireme::AsText({data, size}));
  return 0;
}
