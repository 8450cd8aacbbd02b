// Runs the ops that touch the cache.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/thread_pool.h"
#include "backends/ops.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

void rope_angles(const RopeAngles& op, std::span<const Row> rows, ThreadPool& pool);
void rotate_and_cache(const RotateAndCache& op, std::span<const Row> rows, const kernels::KernelSet& kernels,
                      ThreadPool& pool);

// Runs Attend ops, and keeps the memory that they work in.
class Attender {
 public:
  Attender(const kernels::AttentionKernels& kernels, ThreadPool& pool) : kernels_(kernels), pool_(pool) {}

  void run(const Attend& op, std::span<const Row> rows);

 private:
  const kernels::AttentionKernels& kernels_;
  ThreadPool& pool_;
  std::vector<kernels::Query> queries_;      // [threads, a task's queries]
  std::vector<kernels::Summary> summaries_;  // the same
  std::vector<kernels::Summary> parts_;      // [KV heads, the plan's parts, query heads for each KV head]
};

}  // namespace sluice::cpu
