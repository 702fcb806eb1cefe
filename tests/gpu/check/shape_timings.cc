#include <algorithm>
#include <cstdio>
#include <numeric>
#include <utility>

#include "kernels/offload/shape_choice.h"
#include "kernels/offload/trial.h"
#include "tests/gpu/check/commands.h"

namespace bireme::check {
namespace {

using offload::Plan;
using offload::StageSeconds;
using offload::Trial;
using offload::Tuning;

// Of so many rows, or of a wave.
Result<std::unique_ptr<Trial>> MakeTrial(offload::Card& card, const Rig& rig, const RealKey& key,
                                         int shape, size_t rows = 0) {
  BIREME_ASSIGN_OR_RETURN(auto gpu_key, offload::Key::ForRoot(key.factors, rig.host, key.set));
  if (rows == 0)
    rows = rig.quick ? 1 : offload::WaveRows(shape, gpu_key.layout.primes, card.info());
  return std::make_unique<Trial>(card, std::move(gpu_key), InputsFor(key.factors, rows));
}

// Calls `use` for each shape that is named and fits, with the first key of its set.
Status ForEachShape(const offload::Card& card, const Rig& rig,
                    const std::function<Status(int shape, const RealKey&)>& use) {
  for (int shape = 0; std::cmp_less(shape, gpu::kShapes.size()); ++shape) {
    if (!IsNamed(shape, rig.word) || !offload::Fits(shape, card.info())) continue;
    BIREME_RETURN_IF_ERROR(
        use(shape, *std::ranges::find(rig.keys, gpu::kShapes[shape].set, &RealKey::set)));
  }
  return {};
}

// The shape at each width of block, and with each number of entries in shared memory.
std::vector<Plan> PlansFor(int shape, int primes, const gpu::DeviceInfo& device) {
  const gpu::Shape& s = gpu::kShapes[shape];
  std::vector<Plan> plans;
  for (const Tuning& tuning : offload::Candidates(s.kernel, s.set, device)) {
    if (tuning.shape == shape) plans.emplace_back(tuning, primes, device);
  }
  for (Plan plan = plans.front(); s.kernel != gpu::Kernel::kChannel && plan.warps > 4;) {
    plan.warps -= 4;
    plans.push_back(plan);
  }
  return plans;
}

// Prints the run in which the power took its median time.
Status TimeStages(Trial& trial, const Plan& plan, const RealKey& key, double seconds) {
  std::vector<StageSeconds> runs;
  const auto run = [&]() -> Status {
    BIREME_ASSIGN_OR_RETURN(runs.emplace_back(), trial.Time(plan, Random));
    return {};
  };
  BIREME_RETURN_IF_ERROR(MedianSeconds(seconds, run).status());
  std::ranges::sort(
      runs, {}, [](const StageSeconds& s) { return s[static_cast<int>(gpu::Stage::kOperate)]; });
  const StageSeconds& median = runs[runs.size() / 2];
  const size_t rows = std::min(trial.inputs().rows(), plan.most_blocks * plan.block_rows());
  std::printf("| %s | %s | %d | %d | %zu |", NameOf(gpu::kShapes[plan.shape]).c_str(),
              key.name.c_str(), plan.warps, plan.near, rows);
  for (const double stage : median) std::printf(" %.1f |", 1e6 * stage);
  std::printf(" %.0f |\n", static_cast<double>(rows) / std::reduce(median.begin(), median.end()));
  return {};
}

Status TimeWaves(offload::Card& card, const Rig& rig) {
  std::puts("Microseconds for each stage of one wave, by the device's clock.\n");
  std::puts(
      "| Shape | Key | Warps | Near | Rows | Pack | Operate | Recombine | Re-encrypt | Verify | "
      "Unpack | Operations a second |\n|---|---|---|---|---|---|---|---|---|---|---|---|");
  return ForEachShape(card, rig, [&](int shape, const RealKey& key) -> Status {
    BIREME_ASSIGN_OR_RETURN(const auto trial, MakeTrial(card, rig, key, shape));
    // The first runs for long enough that the clock settles at what the power limit allows.
    double seconds = key.set == 1 ? 2 : 0.5;
    for (const Plan& plan :
         PlansFor(shape, static_cast<int>(key.factors.list.size()), card.info())) {
      BIREME_RETURN_IF_ERROR(
          TimeStages(*trial, plan, key, rig.quick ? 0 : std::exchange(seconds, 0.2)));
    }
    return {};
  });
}

Status TimeCalls(offload::Card& card, const Rig& rig) {
  std::puts("\nOne call at a time, from host memory to host memory.\n");
  std::puts("| Shape | Key | Rows | Milliseconds |\n|---|---|---|---|");
  return ForEachShape(card, rig, [&](int shape, const RealKey& key) -> Status {
    for (const size_t rows : {1, 256, 1000, 4096}) {
      BIREME_ASSIGN_OR_RETURN(const auto trial, MakeTrial(card, rig, key, shape, rows));
      const auto run = [&] { return trial->Run({.shape = shape}, /*narrow=*/true, Random); };
      BIREME_ASSIGN_OR_RETURN(const double seconds, MedianSeconds(rig.quick ? 0 : 0.1, run));
      std::printf("| %s | %s | %zu | %.3f |\n", NameOf(gpu::kShapes[shape]).c_str(),
                  key.name.c_str(), rows, 1000 * seconds);
      if (rig.quick) break;
    }
    return {};
  });
}

}  // namespace

Status TimeShapes(offload::Card& card, const Rig& rig) {
  BIREME_RETURN_IF_ERROR(TimeWaves(card, rig));
  return TimeCalls(card, rig);
}

Status LaunchShapes(offload::Card& card, const Rig& rig) {
  return ForEachShape(card, rig, [&](int shape, const RealKey& key) -> Status {
    BIREME_ASSIGN_OR_RETURN(const auto trial, MakeTrial(card, rig, key, shape));
    return trial->Run({.shape = shape}, /*narrow=*/false, Random);
  });
}

}  // namespace bireme::check
