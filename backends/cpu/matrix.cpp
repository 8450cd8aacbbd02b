#include "backends/cpu/matrix.h"

#include <algorithm>
#include <array>
#include <vector>

namespace sluice::cpu {
namespace {

// How much of a tensor is resident beside its copy.
constexpr size_t kSliceBytes = 32 << 20;

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

}  // namespace

CpuMatrix::CpuMatrix(const TensorView& tensor, const Copying& copying, const kernels::KernelSet& kernels,
                     Arena& arena, ThreadPool& pool)
    : tensor_(tensor),
      matmul_(kernels.matmul(tensor.format)),
      panel_rows_(kernels.panel_rows),
      panels_(divide_up(tensor.rows, panel_rows_)),
      blocks_(divide_up(tensor.columns, matmul_.block_columns)),
      first_kept_(static_cast<int>(divide_up(std::min(copying.bytes_left_behind, bytes()), panel_bytes()))),
      memory_(arena.allocate((panels_ - first_kept_) * panel_bytes())) {
  const int slice = static_cast<int>(divide_up(kSliceBytes, panel_rows_ * tensor.row_bytes()));
  for (int first = first_kept_; first < panels_; first += slice) {
    const int count = std::min(slice, panels_ - first);
    pool.for_each(count, [&](int item, int) { pack(first + item, kept(first + item)); });
    const TensorView done = rows_of(first, count);
    if (copying.copied) copying.copied({done.data, done.bytes()});
  }
}

size_t CpuMatrix::bytes(const TensorView& shape, const kernels::KernelSet& kernels) {
  const kernels::Matmul& matmul = kernels.matmul(shape.format);
  return matmul.panel_block_bytes * divide_up(shape.rows, kernels.panel_rows) *
         divide_up(shape.columns, matmul.block_columns);
}

TensorView CpuMatrix::rows_of(int first_panel, int count) const {
  const int first = first_panel * panel_rows_;
  return {tensor_.format, std::min(count * panel_rows_, tensor_.rows - first), tensor_.columns,
          tensor_.row(first)};
}

const std::byte* CpuMatrix::pack_for_now(int index) const {
  thread_local std::vector<CacheLine> lines;
  lines.assign(divide_up(panel_bytes(), sizeof(CacheLine)), CacheLine{});
  auto* panel = reinterpret_cast<std::byte*>(lines.data());
  pack(index, panel);
  return panel;
}

}  // namespace sluice::cpu
