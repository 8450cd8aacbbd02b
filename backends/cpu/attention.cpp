#include "backends/cpu/attention.h"

#include <array>
#include <cmath>

#include "backends/cpu/resources.h"

namespace sluice::cpu {
namespace {

template <bool kAdjacent>
void rotate(float* head, const float* angles, int pairs) {
  for (int i = 0; i < pairs; ++i) {
    float& x = head[kAdjacent ? 2 * i : i];
    float& y = head[kAdjacent ? 2 * i + 1 : i + pairs];
    const float cosine = angles[i];
    const float sine = angles[pairs + i];
    const float turned = x * cosine - y * sine;
    y = y * cosine + x * sine;
    x = turned;
  }
}

// Queries that read the same keys, and so make one small matrix product. Query i of a KV head is
// head i % group of row i / group, where `group` query heads share the KV head.
struct QueryBlock {
  int first;
  int count;
};

std::vector<QueryBlock> query_blocks(std::span<const Row> rows, int group) {
  std::vector<QueryBlock> blocks;
  for (int query = 0; query < std::ssize(rows) * group; ++query) {
    if (blocks.empty() || blocks.back().count == kernels::kMaxQueries ||
        rows[query / group].pages.data() != rows[blocks.back().first / group].pages.data()) {
      blocks.push_back({query, 0});
    }
    ++blocks.back().count;
  }
  return blocks;
}

}  // namespace

void rope_angles(const RopeAngles& op, std::span<const Row> rows, ThreadPool& pool) {
  const CpuBuffer& frequencies = on_cpu(op.frequencies);
  const int pairs = frequencies.columns();
  pool.for_each(op.rows, [&](int row, int) {
    float* angles = on_cpu(op.output).row(row);
    for (int i = 0; i < pairs; ++i) {
      // Rounded to a float, as it was in training.
      const float angle = static_cast<float>(rows[row].position) * frequencies.row(0)[i];
      angles[i] = std::cos(angle);
      angles[pairs + i] = std::sin(angle);
    }
  });
}

void rotate_and_cache(const RotateAndCache& op, std::span<const Row> rows, const kernels::KernelSet& kernels,
                      ThreadPool& pool) {
  const CpuCache& cache = on_cpu(op.cache);
  const int size = cache.shape().head_size;
  const int group = on_cpu(op.queries).columns() / on_cpu(op.keys).columns();

  const auto turn = [&](float* head, const std::optional<Norm>& norm, int row) {
    if (norm) kernels.rms_norm(head, on_cpu(norm->weights).row(0), size, norm->epsilon, head);
    if (op.angles == nullptr) return;
    const CpuBuffer& angles = on_cpu(op.angles);
    (op.adjacent_pairs ? rotate<true> : rotate<false>)(head, angles.row(row), angles.columns() / 2);
  };
  // By head, not by row: neighbouring rows' keys share cache lines.
  pool.for_each(cache.shape().kv_heads, [&](int kv_head, int) {
    for (int row = 0; row < op.rows; ++row) {
      for (int head = kv_head * group; head < (kv_head + 1) * group; ++head) {
        turn(on_cpu(op.queries).row(row) + head * size, op.query_norm, row);
      }
      float* key = on_cpu(op.keys).row(row) + kv_head * size;
      turn(key, op.key_norm, row);
      const int position = rows[row].position;
      kernels.cache(key, on_cpu(op.values).row(row) + kv_head * size, cache.layout(), position % kPageTokens,
                    cache.head(rows[row].pages[position / kPageTokens], op.layer, kv_head));
    }
  });
}

void attend(const Attend& op, std::span<const Row> rows, const kernels::KernelSet& kernels,
            ThreadPool& pool) {
  const CpuCache& cache = on_cpu(op.cache);
  const KvShape& shape = cache.shape();
  const int group = on_cpu(op.queries).columns() / (shape.kv_heads * shape.head_size);
  const std::vector<QueryBlock> blocks = query_blocks(rows.first(op.rows), group);
  const int block_count = static_cast<int>(blocks.size());

  // A thread stays on one KV head, so pages that sequences share are still in its cache.
  pool.for_each(shape.kv_heads * block_count, [&](int item, int) {
    const int kv_head = item / block_count;
    const QueryBlock block = blocks[item % block_count];
    std::array<kernels::Query, kernels::kMaxQueries> queries;
    for (int i = 0; i < block.count; ++i) {
      const int row = (block.first + i) / group;
      const int offset = (kv_head * group + (block.first + i) % group) * shape.head_size;
      const int position = rows[row].position;
      queries[i] = {.values = on_cpu(op.queries).row(row) + offset,
                    .output = on_cpu(op.output).row(row) + offset,
                    .first = op.window == 0 ? 0 : std::max(0, position + 1 - op.window),
                    .last = op.causal ? position : rows[row].length - 1};
    }
    kernels.attend(std::span(queries).first(block.count),
                   {cache.layout(), cache.head(0, op.layer, kv_head), cache.page_stride(),
                    rows[block.first / group].pages.data()});
  });
}

}  // namespace sluice::cpu
