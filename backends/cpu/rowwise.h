// Runs the ops that fill or change each row of one buffer, sharing the work out by row.
#pragma once

#include <span>

#include "backends/cpu/thread_pool.h"
#include "backends/ops.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

void embed(const Embed& op, std::span<const Row> rows, const kernels::KernelSet& kernels, ThreadPool& pool);
void normalize(const Normalize& op, const kernels::KernelSet& kernels, ThreadPool& pool);

}  // namespace sluice::cpu
