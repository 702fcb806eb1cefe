#include "cluster/job/draw.h"

#include <map>
#include <random>

namespace bireme::cluster {

Row DrawnValue::AsRow() const {
  return {.jwe = jwe,
          .value = {.bytes = bytes, .odd_digits = odd_digits},
          .key_name = key_name,
          .rejection = rejection};
}

Result<Drawn> DrawValues(std::span<const Input> inputs, const Expectation& expected, size_t count) {
  constexpr size_t kMostSites = 256;
  constexpr size_t kValuesOfASite = 64;
  Drawn drawn;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): it is meant to repeat.
  uint64_t seen = 0;
  std::map<Site, size_t> sites;
  for (const Input& input : inputs) {
    std::vector<OtherValue>& others = drawn.others.emplace_back();
    const auto visit = [&](const Chunk& chunk, const Place& place) {
      drawn.rows += place.rows - chunk.extent.rows_before;
      const Rows rows(chunk.text, chunk.extent, *input.layout);
      for (const Row& row : rows.all()) {
        // Each value so far has the same chance to be kept (Vitter's algorithm R).
        const uint64_t slot = ++seen <= count ? seen - 1 : random() % seen;
        if (slot >= count) continue;
        drawn.values.resize(std::max(drawn.values.size(), slot + 1));
        drawn.values[slot] = {.bytes = {row.value.bytes.begin(), row.value.bytes.end()},
                              .odd_digits = row.value.odd_digits,
                              .jwe = row.jwe,
                              .key_name = std::string(row.key_name),
                              .rejection = row.rejection};
      }
      for (OtherValue& value : FindOtherValues(rows, expected)) {
        if (sites.size() == kMostSites && !sites.contains(value.site)) continue;
        if (sites[value.site]++ < kValuesOfASite) others.push_back(std::move(value));
      }
      return kManyRecords;
    };
    BIREME_RETURN_IF_ERROR(ReadChunks(input, kManyRecords, visit, [] { return false; }));
  }
  return drawn;
}

}  // namespace bireme::cluster
