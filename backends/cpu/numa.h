// Where threads run and memory lies, on a machine of several NUMA nodes.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/cpu_backend.h"
#include "backends/host.h"

namespace sluice::cpu {

// Making one sets the affinity or the memory policy of the calling thread, which the threads that it
// starts inherit. With one node it does nothing.
class NumaPlacement {
 public:
  explicit NumaPlacement(Numa mode);

  // Each of the pool's workers calls this as it starts.
  void place_worker(int thread) const;

  // To follow the thread count: ", on NUMA node 1". Empty if nothing was done.
  const std::string& description() const { return description_; }

 private:
  std::vector<CpuList> nodes_;  // that workers are dealt to in turn
  std::string description_;
};

}  // namespace sluice::cpu
