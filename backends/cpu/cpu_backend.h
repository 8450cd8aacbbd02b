// The back end that computes on the host's own cores.
#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"

namespace sluice {

enum class Numa {
  inherit,     // keep the CPUs and the memory policy that the process was given
  distribute,  // spread threads and memory evenly over the nodes
  isolate,     // stay on the node where we start
};

struct CpuOptions {
  int threads = 0;               // 0 or less for one on each usable core
  std::string kernels = "auto";  // the fastest that this CPU runs, or "avx512", "avx2" or "reference"
  Numa numa = Numa::inherit;     // also binds the caller, and the threads that it starts afterwards
};

// Throws std::invalid_argument if this CPU has no such kernels. Several models may share the back
// end, from any threads: they take turns.
std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options);

}  // namespace sluice
