// One launch, from the rows on the host to their checked results.
#pragma once

#include <memory>
#include <vector>

#include "kernels/offload/plan.h"
#include "kernels/offload/table_cache.h"

namespace bireme::offload {

// Either every task is done, or none is. A failure is the device's, or else Internal: the launch
// gave a wrong result.
class Flight {
 public:
  // If `check_all`, the host checks every result again, and not only a sample.
  Flight(Plan plan, Pipe& pipe, bool check_all)
      : plan_(std::move(plan)), pipe_(pipe), check_all_(check_all) {}
  Flight(const Flight&) = delete;
  ~Flight();

  const Plan& plan() const { return plan_; }

  // Returns while the device works.
  Status Start(TableCache& cache, const RandomSource& random);
  // Requires: Start has succeeded.
  Status Finish();

  // After a wrong result: whether that share of the plan is known to have had a part in it.
  bool Blames(size_t share) const;

 private:
  Status LayOut();
  void FillBlocksAndInputs();
  Status Enqueue();
  std::span<const uint32_t> OutputOf(size_t row) const;
  std::vector<int> RowsWithWrongTags() const;
  Status CheckOnHost() const;

  Plan plan_;
  Pipe& pipe_;
  bool check_all_;
  std::vector<std::shared_ptr<const Tables>> tables_;  // For each share.
  std::vector<size_t> first_rows_;                     // The same, and one past the end.
  Word sample_ = 0;                                    // Picks the rows that the host checks.
  std::vector<int> failed_rows_;

  gpu::Launch launch_{};
  // What crosses the bus lies at the start of the device's buffer, as it does in the pinned one.
  std::span<uint32_t> pinned_;
  std::span<uint32_t> secret_;  // The device's buffer, less the verdicts.
  template <class T>
  uint32_t* OnHost(const T* on_device) const {
    return pinned_.data() + (reinterpret_cast<const uint32_t*>(on_device) - secret_.data());
  }
  bool pending_ = false;
};

}  // namespace bireme::offload
