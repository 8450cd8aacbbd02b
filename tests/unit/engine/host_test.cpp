// Limits read from mock `proc` and `sys` trees.
#include "backends/host.h"

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

struct MockMachine {
  MockMachine() { write("proc/meminfo", "MemTotal:  9000 kB\nHugePages_Total: 0\nMemAvailable:    8000 kB"); }
  ~MockMachine() { fs::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  fs::path root = fs::temp_directory_path() / ("sluice-host-" + std::to_string(getpid()));
};

cpu_set_t affinity() {
  cpu_set_t mask;
  REQUIRE(sched_getaffinity(0, sizeof(mask), &mask) == 0);
  return mask;
}

}  // namespace

TEST_CASE_METHOD(MockMachine, "hardware threads of one core count once") {
  const cpu_set_t mask = affinity();
  CHECK(usable_cores(root) == CPU_COUNT(&mask));
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    write("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list", "0-1023");
  }
  CHECK(usable_cores(root) == 1);
}

TEST_CASE_METHOD(MockMachine, "a CPU quota is rounded down, wherever above us it is set") {
  const int cores = usable_cores(root);
  const auto [quota, allowed] =
      GENERATE(table<std::string, int>({{"250000", 2}, {"190000", 1}, {"10000", 1}, {"", 9999}}));
  SECTION("cgroup 2") {
    write("proc/self/cgroup", "0::/pod/app");
    write("sys/fs/cgroup/pod/app/cpu.max", "max 100000");
    write("sys/fs/cgroup/pod/cpu.max", (quota.empty() ? "max" : quota) + " 100000");
  }
  SECTION("cgroup 1, in a container that sees its own group at the top") {
    write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/");
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota.empty() ? "-1" : quota);
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  }
  CHECK(usable_cores(root) == std::min(cores, allowed));
}

TEST_CASE_METHOD(MockMachine, "available memory is the least that any limit leaves, cached files aside") {
  CHECK(available_memory(root) == 8'192'000);
  SECTION("cgroup 2") {
    write("proc/self/cgroup", "0::/pod/app");
    write("sys/fs/cgroup/pod/app/memory.max", "max");
    write("sys/fs/cgroup/pod/memory.max", "5000");
    write("sys/fs/cgroup/pod/memory.current", "4000");
    write("sys/fs/cgroup/pod/memory.stat", "anon 3000\ninactive_file 700\nactive_file 300");
    CHECK(available_memory(root) == 2000);
  }
  SECTION("cgroup 1") {
    write("proc/self/cgroup", "4:memory:/app");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    write("sys/fs/cgroup/memory/app/memory.limit_in_bytes", "5000");
    write("sys/fs/cgroup/memory/app/memory.usage_in_bytes", "4000");
    write("sys/fs/cgroup/memory/app/memory.stat", "inactive_file 1\ntotal_inactive_file 500");
    CHECK(available_memory(root) == 1500);
    write("sys/fs/cgroup/memory/app/memory.usage_in_bytes", "6000");
    CHECK(available_memory(root) == 0);
  }
}

}  // namespace sluice
