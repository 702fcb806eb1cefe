#include "service/bench/measure.h"

#include <chrono>
#include <future>

namespace bireme {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kTurn(0.05);
constexpr size_t kMinRounds = 5;

// Steps at least once.
Result<size_t> StepUntil(const Contender::Step& step, Clock::time_point start) {
  size_t total = 0;
  do {
    BIREME_ASSIGN_OR_RETURN(const size_t count, step());
    total += count;
  } while (Clock::now() - start < kTurn);
  return total;
}

Status TakeTurn(const Contender& contender, Samples& samples) {
  BIREME_ASSIGN_OR_RETURN(const double cpu_before, contender.cpu_seconds());
  const Clock::time_point start = Clock::now();
  std::vector<std::future<Result<size_t>>> threads;
  for (const Contender::Step& step : contender.steps) {
    // The first runs here, so that a lone thread stays on its core.
    const auto launch = threads.empty() ? std::launch::deferred : std::launch::async;
    threads.push_back(std::async(launch, StepUntil, std::cref(step), start));
  }
  double operations = 0;
  for (auto& thread : threads) {
    BIREME_ASSIGN_OR_RETURN(const size_t count, thread.get());
    operations += static_cast<double>(count);
  }
  const Seconds elapsed = Clock::now() - start;
  BIREME_ASSIGN_OR_RETURN(const double cpu_after, contender.cpu_seconds());
  samples.per_second.push_back(operations / elapsed.count());
  samples.per_cpu_second.push_back(operations / (cpu_after - cpu_before));
  return {};
}

}  // namespace

Result<std::vector<Samples>> Measure(const std::vector<Contender>& contenders, double seconds) {
  std::vector<Samples> all;
  for (const Contender& contender : contenders) {
    Samples warm_up;
    BIREME_RETURN_IF_ERROR(TakeTurn(contender, warm_up));
    all.push_back({.setting = contender.setting});
  }
  const Seconds allowed(seconds * static_cast<double>(contenders.size()));
  const Clock::time_point start = Clock::now();
  for (size_t round = 0; round < kMinRounds || Clock::now() - start < allowed; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      BIREME_RETURN_IF_ERROR(TakeTurn(contenders[i], all[i]));
    }
  }
  return all;
}

}  // namespace bireme
