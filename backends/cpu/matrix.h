// The CPU's layout for weights: panels of rows, one after another, as the kernels pack them.
//
// When memory is short, the first panels are not kept. Each is packed from the tensor whenever it is
// used, by the same code, so the results have the same bits.
#pragma once

#include "backends/backend.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/thread_pool.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

class CpuMatrix final : public Matrix {
 public:
  CpuMatrix(const TensorView& tensor, const Copying& copying, const kernels::KernelSet& kernels, Arena& arena,
            ThreadPool& pool);

  static size_t bytes(const TensorView& shape, const kernels::KernelSet& kernels);

  size_t bytes() const override { return panels_ * panel_bytes(); }
  const kernels::Matmul& matmul() const { return matmul_; }
  int panels() const { return panels_; }
  int blocks() const { return blocks_; }

  // Valid until the calling thread asks any matrix for another.
  const std::byte* panel(int index) const { return index >= first_kept_ ? kept(index) : pack_for_now(index); }

 private:
  size_t panel_bytes() const { return blocks_ * matmul_.panel_block_bytes; }
  std::byte* kept(int index) const { return memory_.get() + (index - first_kept_) * panel_bytes(); }
  TensorView rows_of(int first_panel, int count) const;
  void pack(int index, std::byte* zeroed) const { matmul_.pack(rows_of(index, 1), zeroed); }
  const std::byte* pack_for_now(int index) const;

  TensorView tensor_;
  const kernels::Matmul& matmul_;
  int panel_rows_;
  int panels_;
  int blocks_;
  int first_kept_;
  Memory memory_;
};

}  // namespace sluice::cpu
