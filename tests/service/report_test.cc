#include "service/bench/report.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace bireme::test {
namespace {

// The machine is twice as fast in the last round, and a ratio must not notice.
TEST(ReportTest, RatiosAreTakenRoundByRound) {
  const auto samples = [](const char* engine, bool served, const std::vector<double>& rates) {
    return Samples{.setting = {.engine = engine, .served = served},
                   .per_second = rates,
                   .per_cpu_second = rates};
  };
  const auto report = nlohmann::json::parse(ToJson(
      Summarize({samples("avx2", true, {90, 270, 360}), samples("avx2", false, {100, 300, 400}),
                 samples("openssl", false, {100, 100, 200})})));
  const auto& rows = report["results"];
  EXPECT_DOUBLE_EQ(rows[0]["share_of_engine"], 0.9);
  EXPECT_DOUBLE_EQ(rows[1]["times_openssl"], 2);
  EXPECT_EQ(rows[1]["times_openssl_quartiles"], nlohmann::json({1.0, 3.0}));
  EXPECT_DOUBLE_EQ(rows[1]["ops_per_second"], 300);
  EXPECT_FALSE(rows[1].contains("share_of_engine"));
}

}  // namespace
}  // namespace bireme::test
