#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <utility>

#include "kernels/engines.h"
#include "kernels/offload/trial.h"
#include "tests/gpu/check/baseline.h"
#include "tests/gpu/check/commands.h"

namespace bireme::check {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// As many as a card has pipes.
constexpr int kCallers = 8;
constexpr size_t kManyKeys = 1000;

Batch InputsFor(const Factors& factors, size_t rows) {
  return offload::ArbitraryRows(rows, factors.n.bits() - 8);
}

// Each root is the next input, so the rows stay random.
Result<size_t> RunUntil(const Root& root, Batch rows, Clock::time_point end) {
  Blinder blinder(Random);
  size_t count = 0;
  do {
    for (const Status& status : root.Run(rows, blinder)) BIREME_RETURN_IF_ERROR(status);
    count += rows.rows();
  } while (Clock::now() < end);
  return count;
}

Result<double> EngineRate(const Engine& engine, const RealKey& key, bool quick) {
  BIREME_ASSIGN_OR_RETURN(const auto root, engine.PrepareRoot(key.factors));
  const size_t rows = quick ? 1 : root->RowsPerCall(SIZE_MAX);
  double rate = 0;
  for (const double seconds : {0.5, 2.0}) {  // The first warms up.
    const Clock::time_point start = Clock::now();
    const auto end =
        start + std::chrono::duration_cast<Clock::duration>(Seconds(quick ? 0 : seconds));
    std::vector<std::future<Result<size_t>>> callers(quick ? 2 : kCallers);
    for (auto& caller : callers) {
      caller = std::async(std::launch::async,
                          [&] { return RunUntil(*root, InputsFor(key.factors, rows), end); });
    }
    size_t count = 0;
    for (auto& caller : callers) {
      BIREME_ASSIGN_OR_RETURN(const size_t some, caller.get());
      count += some;
    }
    rate = static_cast<double>(count) / Seconds(Clock::now() - start).count();
  }
  return rate;
}

Result<double> BaselineRate(const RealKey& key, const Rig& rig, int sms) {
  const Factor& factor = key.factors.list.back();
  const Batch rows = offload::ArbitraryRows(rig.quick ? 4 : sms * 1536, factor.prime.bits() - 1);
  BIREME_ASSIGN_OR_RETURN(const Batch powers, BaselinePowers(factor.prime, factor.exponent, rows));
  BIREME_ASSIGN_OR_RETURN(const auto power,
                          rig.host.PreparePower(factor.prime, factor.exponent, Exponent::kSecret));
  BIREME_ASSIGN_OR_RETURN(const Batch known,
                          power->Run(offload::ArbitraryRows(4, factor.prime.bits() - 1)));
  for (size_t i = 0; i < known.rows(); ++i) {
    if (!std::ranges::equal(powers.row(i), known.row(i)))
      return InternalError("the baseline is wrong");
  }
  BIREME_ASSIGN_OR_RETURN(const double seconds, MedianSeconds(rig.quick ? 0 : 1, [&] {
                            return BaselinePowers(factor.prime, factor.exponent, rows).status();
                          }));
  return static_cast<double>(rows.rows()) / seconds / static_cast<double>(key.factors.list.size());
}

Status ReportMemory(const Engine& engine, const RealKey& key, size_t copies) {
  std::vector<std::unique_ptr<Root>> roots;
  while (roots.size() < copies) {
    BIREME_ASSIGN_OR_RETURN(roots.emplace_back(), engine.PrepareRoot(key.factors));
    BIREME_RETURN_IF_ERROR(RunUntil(*roots.back(), InputsFor(key.factors, 1), {}).status());
  }
  BIREME_ASSIGN_OR_RETURN(const size_t bytes, DeviceBytesInUse());
  std::printf("\nDevice memory in use with %zu keys of %s: %.0f MB\n", copies, key.name.c_str(),
              static_cast<double>(bytes) / 1e6);
  return {};
}

}  // namespace

Result<double> MedianSeconds(double patience, const std::function<Status()>& run) {
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  do {
    const Clock::time_point before = Clock::now();
    BIREME_RETURN_IF_ERROR(run());
    times.push_back(Seconds(Clock::now() - before).count());
  } while (Clock::now() - start < Seconds(patience));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

Status TimeShapes(offload::Card& card, const Rig& rig) {
  std::puts("| Shape | Key | Rows | Milliseconds | Operations a second |\n|---|---|---|---|---|");
  for (int shape = 0; std::cmp_less(shape, gpu::kShapes.size()); ++shape) {
    if (!rig.Wants(shape) || !offload::Fits(shape, card.info())) continue;
    for (const RealKey& key : rig.keys) {
      if (key.set != gpu::kShapes[shape].set) continue;
      const size_t wave =
          offload::WaveRows(shape, static_cast<int>(key.factors.list.size()), card.info());
      for (const size_t rows : {size_t{1}, size_t{256}, size_t{1000}, size_t{4096}, wave}) {
        BIREME_ASSIGN_OR_RETURN(auto gpu_key,
                                offload::Key::ForRoot(key.factors, rig.host, key.set));
        offload::Trial trial(card, std::move(gpu_key), InputsFor(key.factors, rows));
        const auto run = [&] { return trial.Run(shape, /*narrow=*/true, Random); };
        if (!rig.quick) BIREME_RETURN_IF_ERROR(run());  // Builds the tables.
        BIREME_ASSIGN_OR_RETURN(const double seconds, MedianSeconds(rig.quick ? 0 : 0.15, run));
        std::printf("| %s | %s | %zu | %.3f | %.0f |\n", NameOfShape(shape).c_str(),
                    key.name.c_str(), rows, 1000 * seconds, static_cast<double>(rows) / seconds);
        if (rig.quick) break;
      }
    }
  }
  return {};
}

Status TimeEngine(const Rig& rig, int sms) {
  BIREME_ASSIGN_OR_RETURN(const auto engine, OpenEngine("cuda", Random, {.gpus = {0}}));
  std::printf("\n%s\n\n", engine->gpus().c_str());
  std::puts("| Key | Engine, all-in | 32-bit limbs, bare | Ratio |\n|---|---|---|---|");
  for (const RealKey& key : rig.keys) {
    BIREME_ASSIGN_OR_RETURN(const double rate, EngineRate(*engine, key, rig.quick));
    BIREME_ASSIGN_OR_RETURN(const double baseline, BaselineRate(key, rig, sms));
    std::printf("| %s | %.0f | %.0f | %.2f |\n", key.name.c_str(), rate, baseline, rate / baseline);
  }
  return ReportMemory(*engine, rig.keys.front(), rig.quick ? 2 : kManyKeys);
}

}  // namespace bireme::check
