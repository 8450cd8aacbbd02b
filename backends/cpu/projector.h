// Runs Project ops: prepares the input once for each weight format, then shares out the panels.
#pragma once

#include <vector>

#include "backends/cpu/low_rank.h"
#include "backends/cpu/resources.h"
#include "backends/ops.h"

namespace sluice::cpu {

class Projector {
 public:
  Projector(const kernels::KernelSet& kernels, ThreadPool& pool) : kernels_(kernels), pool_(pool) {}

  void run(const Project& op, std::span<const Row> rows);

 private:
  // Rows that go through the weights together.
  struct Group {
    int first;
    int count;
    const float* rows;  // in the op's input, where kernels read them if they need no Input
  };

  // A group's activations, as one format's kernel wants them.
  struct Input {
    const kernels::Matmul* matmul;
    int blocks;
    size_t offset;  // in `scratch_`
  };

  void plan_inputs(const Project& op, int rows);
  const float* activations(const Project& op, int row, int thread);
  void prepare(const Project& op, Group group, int row, int thread);
  void multiply(const Linear& linear, int panel, Group group, float* products) const;
  void compute_panel(const Project::Product& product, int panel, Group group) const;

  const kernels::KernelSet& kernels_;
  ThreadPool& pool_;
  LowRankProducts low_ranks_{kernels_, pool_};
  std::vector<Input> inputs_;
  size_t normalized_bytes_ = 0;  // `scratch_` begins with this much for each thread
  size_t scratch_bytes_ = 0;
  Memory scratch_;
};

}  // namespace sluice::cpu
