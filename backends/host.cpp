#include "backends/host.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

namespace sluice {
namespace {

namespace fs = std::filesystem;

// Nothing if the file is absent, or has a word such as "max" in that place.
std::optional<int64_t> read_number(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) file >> number;
  return file ? std::optional(number) : std::nullopt;
}

// From a file whose lines are a name and a number.
std::optional<int64_t> read_field(const fs::path& path, const std::string& name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string word;
    int64_t number = 0;
    if (words >> word >> number && word == name) return number;
  }
  return std::nullopt;
}

// The folders of our cgroup and its ancestors, whose limits all apply. Version 2 names no controller.
// A container may see its own cgroup at the top, and then the deeper folders do not exist.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group)) {
    if (fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) == std::string::npos) continue;
    folders.push_back(root / "sys/fs/cgroup" / controller);
    for (const fs::path& part : fs::path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

using CpuMask = std::array<cpu_set_t, 8>;  // the kernel allows 8,192 CPUs, and one set holds 1,024

fs::path cpu_folder(const fs::path& root, int cpu) {
  return root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
}

int physical_cores(const fs::path& root, const CpuList& cpus) {
  std::set<int64_t> cores;  // each by its first hardware thread
  for (const int cpu : cpus)
    cores.insert(read_number(cpu_folder(root, cpu) / "topology/thread_siblings_list").value_or(cpu));
  return static_cast<int>(cores.size());
}

// A CPU's folder links to its node, as "node1".
int node_of(const fs::path& root, int cpu) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(cpu_folder(root, cpu), absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("node")) return std::atoi(&name[4]);
  }
  return 0;
}

// What the cgroup versions call the same things.
struct MemoryNames {
  std::string controller;
  std::string limit;
  std::string usage;
  std::string statistic_prefix;
};

int64_t memory_within(int64_t bytes, const fs::path& root, const MemoryNames& names) {
  for (const fs::path& folder : cgroup_folders(root, names.controller)) {
    const std::optional<int64_t> limit = read_number(folder / names.limit);
    if (!limit) continue;
    int64_t used = read_number(folder / names.usage).value_or(0);
    // Cached files count as used, but give way to an allocation.
    for (const char* cache : {"active_file", "inactive_file"}) {
      used -= read_field(folder / "memory.stat", names.statistic_prefix + cache).value_or(0);
    }
    bytes = std::min(bytes, *limit - std::clamp<int64_t>(used, 0, *limit));
  }
  return bytes;
}

}  // namespace

fs::path host_root() {
  const char* mock = std::getenv("SLUICE_HOST_ROOT");
  return mock == nullptr || *mock == 0 ? "/" : mock;
}

CpuList allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read the CPU affinity mask");
  }
  CpuList cpus;
  for (int cpu = 0; cpu < std::ssize(mask) * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool run_only_on(const CpuList& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  return sched_setaffinity(0, sizeof(mask), mask.data()) == 0;
}

int usable_cores(const fs::path& root, const CpuList& cpus) {
  int64_t cores = physical_cores(root, cpus);
  const auto cap = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period && *quota > 0 && *period > 0) cores = std::min(cores, *quota / *period);
  };
  for (const fs::path& folder : cgroup_folders(root, "")) {
    cap(read_number(folder / "cpu.max", 0), read_number(folder / "cpu.max", 1));
  }
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    cap(read_number(folder / "cpu.cfs_quota_us"), read_number(folder / "cpu.cfs_period_us"));
  }
  return std::max(1, static_cast<int>(cores));
}

std::map<int, CpuList> numa_nodes(const fs::path& root, const CpuList& cpus) {
  std::map<int, CpuList> nodes;
  for (const int cpu : cpus) nodes[node_of(root, cpu)].push_back(cpu);
  return nodes;
}

size_t available_memory(const fs::path& root) {
  const std::optional<int64_t> kibibytes = read_field(root / "proc/meminfo", "MemAvailable:");
  int64_t bytes = kibibytes ? *kibibytes * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  bytes = memory_within(bytes, root, {"", "memory.max", "memory.current", ""});
  bytes = memory_within(bytes, root, {"", "memory.high", "memory.current", ""});  // past it, we are throttled
  bytes = memory_within(bytes, root, {"memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"});
  return static_cast<size_t>(bytes);
}

}  // namespace sluice
