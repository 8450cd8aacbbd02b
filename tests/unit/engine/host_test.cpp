// Limits read from mock `proc` and `sys` trees.
#include "backends/host.h"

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

  // Two nodes of 16 cores. Hardware threads n and n + 32 share a core.
  CpuList add_cpus() const {
    CpuList cpus;
    for (int cpu = 0; cpu < 64; ++cpu) {
      const std::string folder = "sys/devices/system/cpu/cpu" + std::to_string(cpu);
      const int core = cpu % 32;
      write(folder + "/topology/thread_siblings_list",
            std::to_string(core) + "," + std::to_string(core + 32));
      write(folder + "/node" + std::to_string(core / 16), "");
      cpus.push_back(cpu);
    }
    return cpus;
  }

  fs::path root = fs::temp_directory_path() / ("sluice-host-" + std::to_string(getpid()));
};

}  // namespace

TEST_CASE_METHOD(MockMachine, "hardware threads of one core count once") {
  CHECK(usable_cores(root, {0, 1, 32}) == 3);
  CHECK(usable_cores(root, add_cpus()) == 32);
  CHECK(usable_cores(root, {0, 1, 32}) == 2);
  CHECK(usable_cores(root, {32, 33, 34}) == 3);
}

TEST_CASE_METHOD(MockMachine, "the CPUs that we may use are grouped by NUMA node") {
  using Nodes = std::map<int, CpuList>;
  CHECK(numa_nodes(root, {3, 16}) == Nodes{{0, {3, 16}}});
  add_cpus();
  CHECK(numa_nodes(root, {3, 16, 35, 63}) == Nodes{{0, {3, 35}}, {1, {16, 63}}});
  CHECK(numa_nodes(root, {16}) == Nodes{{1, {16}}});
}

TEST_CASE_METHOD(MockMachine, "a CPU quota is rounded down, wherever above us it is set") {
  const auto [quota, allowed] =
      GENERATE(table<std::string, int>({{"250000", 2}, {"190000", 1}, {"10000", 1}, {"", 32}}));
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
  CHECK(usable_cores(root, add_cpus()) == allowed);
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
    write("sys/fs/cgroup/pod/memory.high", "4500");
    CHECK(available_memory(root) == 1500);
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
