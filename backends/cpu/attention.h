// Runs the ops that touch the cache, sharing the work out by head.
#pragma once

#include <span>

#include "backends/cpu/thread_pool.h"
#include "backends/ops.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

void rope_angles(const RopeAngles& op, std::span<const Row> rows, ThreadPool& pool);
void rotate_and_cache(const RotateAndCache& op, std::span<const Row> rows, const kernels::KernelSet& kernels,
                      ThreadPool& pool);
void attend(const Attend& op, std::span<const Row> rows, const kernels::KernelSet& kernels, ThreadPool& pool);

}  // namespace sluice::cpu
