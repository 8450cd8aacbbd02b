#include "backends/cpu/rowwise.h"

#include "backends/cpu/resources.h"

namespace sluice::cpu {

void embed(const Embed& op, std::span<const Row> rows, const kernels::KernelSet& kernels, ThreadPool& pool) {
  const CpuBuffer& output = on_cpu(op.output);
  const auto look_up = [&](const CpuMatrix& table, int index, float* weights) {
    table.matmul().unpack(table.panel(index / kernels.panel_rows), table.blocks(), index % kernels.panel_rows,
                          weights);
  };
  std::vector<float> addends(
      op.positions == nullptr && op.segments == nullptr ? 0 : pool.size() * output.stride());
  pool.for_each(op.rows, [&](int row, int thread) {
    float* sums = output.row(row);
    const auto add = [&](const Matrix* table, int index) {
      if (table == nullptr) return;
      float* addend = &addends[thread * output.stride()];
      look_up(on_cpu(table), index, addend);
      for (int i = 0; i < output.columns(); ++i) sums[i] += addend[i];
    };
    look_up(on_cpu(op.table), rows[row].token, sums);
    add(op.positions, rows[row].position);
    add(op.segments, rows[row].segment);
  });
}

void normalize(const Normalize& op, const kernels::KernelSet& kernels, ThreadPool& pool) {
  const int size = on_cpu(op.values).columns();
  pool.for_each(op.rows, [&](int row, int) {
    float* values = on_cpu(op.values).row(row);
    if (const auto* norm = std::get_if<LayerNorm>(&op.norm)) {
      kernels.layer_norm(on_cpu(norm->weights).row(0), on_cpu(norm->biases).row(0), size, norm->epsilon,
                         values);
    } else {
      const Norm& rms = std::get<Norm>(op.norm);
      kernels.rms_norm(values, on_cpu(rms.weights).row(0), size, rms.epsilon, values);
    }
  });
}

}  // namespace sluice::cpu
