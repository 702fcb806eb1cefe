// Reads all the rows of a job's inputs, and draws an even sample of their values.
#pragma once

#include <span>
#include <vector>

#include "cluster/job/inputs.h"
#include "cluster/records/other_values.h"

namespace bireme::cluster {

// A value that has outlived its chunk.
struct DrawnValue {
  // It views this.
  Row AsRow() const;

  Bytes bytes;
  bool odd_digits;
  JweAlgorithm jwe;
  std::string key_name;
  std::string rejection;  // If it could not be read.
};

struct Drawn {
  uint64_t rows = 0;
  std::vector<DrawnValue> values;
  // For each input, the first few of each site at which no earlier input had that many.
  std::vector<std::vector<OtherValue>> others;
};

// The same files always give the same sample.
Result<Drawn> DrawValues(std::span<const Input> inputs, const Expectation& expected, size_t count);

}  // namespace bireme::cluster
