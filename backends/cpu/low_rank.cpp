#include "backends/cpu/low_rank.h"

#include <array>

namespace sluice::cpu {
namespace {

// A few register tiles, so that a prompt's rows make enough parts to share among threads.
constexpr int kMaxPartRows = 12;

using Tile = std::array<float, kMaxPartRows * kernels::kPadding>;  // [rows, panel_rows]

bool is_adapted(const Project::Product& product) {
  return !product.linear.low_ranks.empty() || (product.gate && !product.gate->low_ranks.empty());
}

size_t input_bytes(const CpuMatrix& matrix, int rows) {
  return matrix.matmul().input_bytes(matrix.blocks(), rows);
}

int padded_rank(const LowRank& low_rank) {
  const CpuMatrix& up = on_cpu(low_rank.up);
  return round_up(up.blocks() * up.matmul().block_columns, kernels::kPadding);
}

template <typename T>
void grow(std::vector<T>& vector, size_t size) {
  vector.resize(std::max(vector.size(), size));
}

}  // namespace

void LowRankProducts::reduce(const Project& op, std::span<const Row> rows, int first, int count,
                             const Activations& activations) {
  uses_.clear();
  parts_.clear();
  if (std::ranges::none_of(op.products, is_adapted)) return;
  for (int row = 0; row < count; ++row) {
    for (const auto [adapter, scale] : rows[first + row].adapters) uses_.push_back({adapter, row, scale});
  }
  std::ranges::sort(uses_, {}, &Use::adapter);
  for (const auto& product : op.products) {
    plan(product.linear);
    if (product.gate) plan(*product.gate);
  }
  if (parts_.empty()) return;
  pool_.for_each(static_cast<int>(parts_.size()),
                 [&](int part, int thread) { reduce(parts_[part], activations, thread); });
}

void LowRankProducts::plan(const Linear& linear) {
  for (std::span<const Use> rest = uses_;
       !rest.empty() && rest.front().adapter < std::ssize(linear.low_ranks);) {
    const int adapter = rest.front().adapter;
    const auto same = std::ranges::upper_bound(rest, adapter, {}, &Use::adapter) - rest.begin();
    const int rows = std::min(static_cast<int>(same), kMaxPartRows);
    if (const LowRank& low_rank = linear.low_ranks[adapter]; low_rank.down != nullptr) {
      parts_.push_back({&linear, &low_rank, rest.first(rows),
                        std::vector<std::byte>(input_bytes(on_cpu(low_rank.up), rows))});
      for (Scratch& scratch : scratch_) {
        grow(scratch.inputs, input_bytes(on_cpu(low_rank.down), rows));
        grow(scratch.reduced, padded_rank(low_rank) * rows);
      }
    }
    rest = rest.subspan(rows);
  }
}

void LowRankProducts::reduce(Part& part, const Activations& activations, int thread) {
  const CpuMatrix& down = on_cpu(part.low_rank->down);
  const CpuMatrix& up = on_cpu(part.low_rank->up);
  const int rows = static_cast<int>(part.uses.size());
  const int rank = padded_rank(*part.low_rank);
  const int width = kernels_.panel_rows;
  std::byte* inputs = scratch_[thread].inputs.data();
  float* reduced = scratch_[thread].reduced.data();

  for (int row = 0; row < rows; ++row) {
    down.matmul().prepare(activations(part.uses[row].row, thread), down.blocks(), row, rows, inputs);
  }
  std::fill_n(reduced, rows * rank, 0.0F);
  for (int panel = 0; panel < down.panels(); ++panel) {
    alignas(64) Tile tile;
    down.matmul().multiply(down.panel(panel), down.blocks(), inputs, rows, tile.data());
    for (int row = 0; row < rows; ++row) {
      const float scale = part.uses[row].scale * part.low_rank->scale;
      for (int i = 0; i < width; ++i) reduced[row * rank + panel * width + i] = scale * tile[row * width + i];
    }
  }
  for (int row = 0; row < rows; ++row) {
    up.matmul().prepare(reduced + row * rank, up.blocks(), row, rows, part.reduced.data());
  }
}

void LowRankProducts::add(const Linear& linear, int panel, float* products) const {
  const int width = kernels_.panel_rows;
  for (const Part& part : parts_) {
    if (part.linear != &linear) continue;
    const CpuMatrix& up = on_cpu(part.low_rank->up);
    const int rows = static_cast<int>(part.uses.size());
    alignas(64) Tile tile;
    up.matmul().multiply(up.panel(panel), up.blocks(), part.reduced.data(), rows, tile.data());
    for (int row = 0; row < rows; ++row) {
      float* sums = products + part.uses[row].row * width;
      for (int i = 0; i < width; ++i) sums[i] += tile[row * width + i];
    }
  }
}

}  // namespace sluice::cpu
