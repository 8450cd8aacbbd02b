// The adapters' share of a Project op, for one group of rows at a time.
//
// Rows with the same adapter are gathered into small products of their own. Other rows are not touched.
// A row's adapters are added in order of their numbers, whichever rows are beside it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backends/cpu/resources.h"
#include "backends/ops.h"

namespace sluice::cpu {

class LowRankProducts {
 public:
  // A row's input to the products, which lasts until that thread asks again.
  using Activations = std::function<const float*(int row, int thread)>;

  LowRankProducts(const kernels::KernelSet& kernels, ThreadPool& pool)
      : kernels_(kernels), pool_(pool), scratch_(pool.size()) {}

  // Takes the inputs of `count` of the pass's rows down to each adapter's rank. Rows then count from `first`.
  void reduce(const Project& op, std::span<const Row> rows, int first, int count,
              const Activations& activations);
  // Takes them up again, and adds them to `products` [rows, panel_rows] of one of the op's own linears.
  void add(const Linear& linear, int panel, float* products) const;

 private:
  struct Use {
    int adapter;
    int row;
    float scale;
  };

  // A few rows' way through one adapter of one linear.
  struct Part {
    const Linear* linear;
    const LowRank* low_rank;
    std::span<const Use> uses;
    std::vector<std::byte> reduced;  // as the kernel of `up` wants it
  };

  // One thread's.
  struct Scratch {
    std::vector<std::byte> inputs;  // as the kernel of `down` wants them
    std::vector<float> reduced;     // [rows, padded rank]
  };

  void plan(const Linear& linear);
  void reduce(Part& part, const Activations& activations, int thread);

  const kernels::KernelSet& kernels_;
  ThreadPool& pool_;
  std::vector<Use> uses_;  // by adapter
  std::vector<Part> parts_;
  std::vector<Scratch> scratch_;
};

}  // namespace sluice::cpu
