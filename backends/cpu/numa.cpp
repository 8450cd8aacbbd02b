#include "backends/cpu/numa.h"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace sluice::cpu {
namespace {

// Threads help with each other's shares of a matrix, so no page has a home. Dealing pages out in turn
// draws on every node's bandwidth alike.
bool interleave_memory(const std::map<int, CpuList>& nodes) {
  std::vector<uint64_t> mask(nodes.rbegin()->first / 64 + 1);
  for (const auto& [node, cpus] : nodes) mask[node / 64] |= uint64_t{1} << node % 64;
  // The kernel reads one bit fewer than it is told.
  return syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, mask.data(), mask.size() * 64 + 1) == 0;
}

}  // namespace

NumaPlacement::NumaPlacement(Numa mode) {
  if (mode == Numa::inherit) return;
  const std::map<int, CpuList> nodes = numa_nodes();
  if (nodes.size() < 2) return;

  if (mode == Numa::distribute) {
    for (const auto& [node, cpus] : nodes) nodes_.push_back(cpus);
    description_ = fmt::format(", over {} NUMA nodes{}", nodes.size(),
                               interleave_memory(nodes) ? "" : " (the system refused to interleave memory)");
    return;
  }
  const int current = sched_getcpu();
  for (const auto& [node, cpus] : nodes) {
    if (std::ranges::count(cpus, current) > 0 && run_only_on(cpus))
      description_ = fmt::format(", on NUMA node {}", node);
  }
}

void NumaPlacement::place_worker(int thread) const {
  if (!nodes_.empty()) run_only_on(nodes_[thread % nodes_.size()]);
}

}  // namespace sluice::cpu
