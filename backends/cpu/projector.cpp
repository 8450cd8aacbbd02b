#include "backends/cpu/projector.h"

#include <array>
#include <cmath>

namespace sluice::cpu {
namespace {

// Enough rows to pay for streaming and unpacking the weights, and few enough to stay in cache.
constexpr int kMaxGroupRows = 96;

}  // namespace

void Projector::run(const Project& op, std::span<const Row> rows) {
  int panels = 0;
  for (const auto& product : op.products) panels += on_cpu(product.linear.weights).panels();
  const int group_rows = divide_up(op.rows, divide_up(op.rows, kMaxGroupRows));
  plan_inputs(op, group_rows);

  for (int first = 0; first < op.rows; first += group_rows) {
    const Group group{first, std::min(group_rows, op.rows - first), on_cpu(op.input).row(first)};
    if (!inputs_.empty())
      pool_.for_each(group.count, [&](int row, int thread) { prepare(op, group, row, thread); });
    low_ranks_.reduce(op, rows, first, group.count,
                      [&](int row, int thread) { return activations(op, first + row, thread); });
    pool_.for_each(panels, [&](int panel, int) {
      auto product = op.products.begin();
      for (; panel >= on_cpu(product->linear.weights).panels(); ++product)
        panel -= on_cpu(product->linear.weights).panels();
      compute_panel(*product, panel, group);
    });
  }
}

void Projector::plan_inputs(const Project& op, int rows) {
  normalized_bytes_ = round_up(on_cpu(op.input).columns(), kernels::kPadding) * sizeof(float);
  size_t bytes = pool_.size() * normalized_bytes_;
  inputs_.clear();
  const auto add = [&](const Linear& linear) {
    const CpuMatrix& matrix = on_cpu(linear.weights);
    if (matrix.matmul().takes_rows && !op.norm) return;
    if (std::ranges::count(inputs_, &matrix.matmul(), &Input::matmul) > 0) return;
    inputs_.push_back({&matrix.matmul(), matrix.blocks(), bytes});
    bytes += round_up<size_t>(matrix.matmul().input_bytes(matrix.blocks(), rows), 64);
  };
  for (const auto& product : op.products) {
    add(product.linear);
    if (product.gate) add(*product.gate);
  }
  if (bytes > scratch_bytes_) {
    scratch_ = allocate(2 * bytes);
    scratch_bytes_ = 2 * bytes;
  }
}

const float* Projector::activations(const Project& op, int row, int thread) {
  const CpuBuffer& buffer = on_cpu(op.input);
  if (!op.norm) return buffer.row(row);
  auto* normalized = reinterpret_cast<float*>(scratch_.get() + thread * normalized_bytes_);
  kernels_.rms_norm(buffer.row(row), on_cpu(op.norm->weights).row(0), buffer.columns(), op.norm->epsilon,
                    normalized);
  std::fill(normalized + buffer.columns(), normalized + normalized_bytes_ / sizeof(float), 0.0F);
  return normalized;
}

void Projector::prepare(const Project& op, Group group, int row, int thread) {
  const float* values = activations(op, group.first + row, thread);
  for (const Input& input : inputs_) {
    input.matmul->prepare(values, input.blocks, row, group.count, scratch_.get() + input.offset);
  }
}

void Projector::multiply(const Linear& linear, int panel, Group group, float* products) const {
  const CpuMatrix& matrix = on_cpu(linear.weights);
  const auto input = std::ranges::find(inputs_, &matrix.matmul(), &Input::matmul);
  const std::byte* inputs = input == inputs_.end() ? reinterpret_cast<const std::byte*>(group.rows)
                                                   : scratch_.get() + input->offset;
  matrix.matmul().multiply(matrix.panel(panel), matrix.blocks(), inputs, group.count, products);
  if (linear.scale != 1) {
    for (float& product : std::span(products, group.count * kernels_.panel_rows)) product *= linear.scale;
  }
  low_ranks_.add(linear, panel, products);
  if (linear.bias == nullptr) return;
  const size_t width = kernels_.panel_rows;
  kernels_.write_strip({on_cpu(linear.bias).row(0) + panel * width, 0}, group.count, /*add=*/true,
                       {products, width});
}

void Projector::compute_panel(const Project::Product& product, int panel, Group group) const {
  using Tile = std::array<float, kMaxGroupRows * kernels::kPadding>;  // [group.count, width]
  const int width = kernels_.panel_rows;
  const CpuBuffer& output = on_cpu(product.output);
  const kernels::Strip<float> results{output.row(group.first) + panel * width, output.stride()};
  // The CPU cannot foresee these scattered lines, and would wait for each in turn.
  for (int row = 0; row < group.count; ++row) __builtin_prefetch(results[row], /*for writing*/ 1);
  alignas(64) Tile values;
  multiply(product.linear, panel, group, values.data());
  if (product.activation == Activation::gelu) kernels_.gelu(group.count * width, values.data());
  if (product.activation == Activation::tanh) {
    for (float& value : std::span(values).first(group.count * width)) value = std::tanh(value);
  }
  if (product.gate) {
    alignas(64) Tile gates;
    multiply(*product.gate, panel, group, gates.data());
    kernels_.gate_silu(gates.data(), group.count * width, values.data());
  }
  kernels_.write_strip({values.data(), static_cast<size_t>(width)}, group.count, product.accumulate, results);
}

}  // namespace sluice::cpu
