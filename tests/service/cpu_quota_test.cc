#include "service/base/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace bireme {
namespace {

// A root folder with the files that the kernel would show.
class CpuQuotaTest : public testing::Test {
 protected:
  ~CpuQuotaTest() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << '\n';
  }
  std::optional<double> Quota() const { return CpuQuota(root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + "cpu-quota-" + std::to_string(getpid());
};

TEST_F(CpuQuotaTest, TheLowestOnTheWayUpCounts) {
  EXPECT_EQ(Quota(), std::nullopt);
  Write("proc/self/cgroup", "0::/system.slice/a:b.service");
  Write("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  Write("sys/fs/cgroup/system.slice/other.service/cpu.max", "10000 100000");
  Write("sys/fs/cgroup/system.slice/a:b.service/cpu.max", "max 100000");
  EXPECT_EQ(Quota(), std::nullopt);
  Write("sys/fs/cgroup/system.slice/cpu.max", "400000 100000");
  EXPECT_EQ(Quota(), 4);
  Write("sys/fs/cgroup/system.slice/a:b.service/cpu.max", "800000 100000");
  EXPECT_EQ(Quota(), 4);
  Write("sys/fs/cgroup/system.slice/a:b.service/cpu.max", "75000 50000");
  EXPECT_EQ(Quota(), 1.5);
}

TEST_F(CpuQuotaTest, AContainerSeesItsOwnGroupAtTheTop) {
  Write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw");
  Write("sys/fs/cgroup/cpu.max", "200000 100000");
  Write("proc/self/cgroup", "0::/");
  EXPECT_EQ(Quota(), 2);
  Write("proc/self/cgroup", "0::/../moved-out");
  EXPECT_EQ(Quota(), std::nullopt);
}

TEST_F(CpuQuotaTest, Version1IsFoundBesideOtherControllers) {
  Write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a\\x2db/job\n0::/other");
  Write("proc/self/mountinfo",
        "31 22 0:27 / /cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 /a\\134x2db /cpu\\040time rw master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "33 22 0:29 / /unified rw - cgroup2 cgroup2 rw");
  Write("cpu time/job/cpu.cfs_period_us", "100000");
  Write("cpu time/job/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(Quota(), std::nullopt);
  Write("cpu time/job/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(Quota(), 0.5);
}

}  // namespace
}  // namespace bireme
