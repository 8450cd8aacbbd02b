// What this process may use of the machine, within its affinity mask and its cgroup (version 1 or 2).
// `root` is the folder that holds `proc` and `sys`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <vector>

namespace sluice {

using CpuList = std::vector<int>;  // hardware threads, as the kernel numbers them

// "/", unless the variable SLUICE_HOST_ROOT names a mock machine.
std::filesystem::path host_root();

// Those in the calling thread's affinity mask.
CpuList allowed_cpus();

// Sets the mask of the calling thread, and so of those that it starts. False if the system refuses.
bool run_only_on(const CpuList& cpus);

// The physical cores among `cpus`, or the CPU quota rounded down if that is less. At least 1.
int usable_cores(const std::filesystem::path& root = host_root(), const CpuList& cpus = allowed_cpus());

// `cpus`, by NUMA node. A machine that tells of no nodes has only node 0.
std::map<int, CpuList> numa_nodes(const std::filesystem::path& root = host_root(),
                                  const CpuList& cpus = allowed_cpus());

// Bytes that could be allocated now without swapping or passing the cgroup's limit.
size_t available_memory(const std::filesystem::path& root = host_root());

}  // namespace sluice
