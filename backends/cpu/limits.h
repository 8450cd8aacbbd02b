// Measures how fast the pool's threads can read memory and multiply.
#pragma once

#include "backends/backend.h"
#include "backends/cpu/thread_pool.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

DeviceLimits measure_limits(const kernels::Probes& probes, ThreadPool& pool);

}  // namespace sluice::cpu
