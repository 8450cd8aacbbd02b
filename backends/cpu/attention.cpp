#include "backends/cpu/attention.h"

#include <cmath>
#include <utility>

#include "backends/cpu/attention_plan.h"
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

template <typename Element>
void grow(std::vector<Element>& elements, size_t size) {
  if (elements.size() < size) elements.resize(size);
}

// One Attend op under way. A reader has `group_` consecutive queries for each KV head.
class AttendJob {
 public:
  AttendJob(const Attend& op, std::span<const Row> rows, const kernels::AttentionKernels& kernels,
            int threads, std::vector<kernels::Summary>& parts)
      : op_(op),
        kernels_(kernels),
        cache_(on_cpu(op.cache)),
        layout_(cache_.layout()),
        kv_heads_(cache_.shape().kv_heads),
        group_(on_cpu(op.queries).columns() / (kv_heads_ * layout_.head_size)),
        plan_(op, rows, {kv_heads_, group_, threads}),
        parts_(parts) {
    grow(parts_, plan_.parts * kv_heads_ * group_);
  }

  int tasks() const { return kv_heads_ * static_cast<int>(plan_.tasks.size()); }
  int merges() const { return kv_heads_ * group_ * static_cast<int>(plan_.merges.size()); }

  // The most queries in a task.
  int widest() const {
    int readers = 0;
    for (const Task& task : plan_.tasks) readers = std::max(readers, task.readers.size());
    return readers * group_;
  }

  // A thread stays on one KV head, so pages that tasks share are still in its cache.
  void run_task(int item, kernels::Query* queries, kernels::Summary* summaries) const {
    const int kv_head = item / std::ssize(plan_.tasks);
    const Task& task = plan_.tasks[item % plan_.tasks.size()];
    for_each_query(task, kv_head, [&](int i, const Reader& reader, int column) {
      kernels_.prepare(layout_, on_cpu(op_.queries).row(reader.row) + column, queries[i]);
      queries[i].first = reader.first;
      queries[i].last = reader.last;
      summaries[i].clear(layout_);
    });
    kernels::Cut next = cut_of(kv_head, task.visits.first);
    for (int i = task.visits.first; i < task.visits.end; ++i) {
      const Visit& visit = plan_.visits[i];
      const kernels::Cut cut = std::exchange(next, cut_after(kv_head, i));
      const int first = (visit.readers.first - task.readers.first) * group_;
      const std::span visitors(queries + first, visit.readers.size() * group_);
      kernels::Summary* results = summaries + first;
      if (visit.first_part >= 0) {
        results = parts_of(kv_head, visit);
        for (kernels::Summary& part : std::span(results, visitors.size())) part.clear(layout_);
      }
      kernels_.attend(layout_, visitors, cut, next, results);
    }
    if (plan_.visits[task.visits.first].first_part >= 0) return;
    for_each_query(task, kv_head, [&](int i, const Reader& reader, int column) {
      kernels_.finish(layout_, summaries[i], on_cpu(op_.output).row(reader.row) + column);
    });
  }

  // For one query head of a task that was split.
  void run_merge(int item, kernels::Summary* summaries) const {
    const int head = item / std::ssize(plan_.merges);
    const Task& task = plan_.merges[item % plan_.merges.size()];
    for (int i = 0; i < task.readers.size(); ++i) summaries[i].clear(layout_);
    for (const Visit& visit : std::span(plan_.visits).subspan(task.visits.first, task.visits.size())) {
      const kernels::Summary* parts = parts_of(head / group_, visit) + head % group_;
      for (int i = 0; i < visit.readers.size(); ++i)
        kernels_.merge(layout_, parts[i * group_], summaries[visit.readers.first - task.readers.first + i]);
    }
    for (int i = 0; i < task.readers.size(); ++i) {
      float* output = on_cpu(op_.output).row(plan_.readers[task.readers.first + i].row);
      kernels_.finish(layout_, summaries[i], output + head * layout_.head_size);
    }
  }

 private:
  using Reader = AttentionPlan::Reader;
  using Task = AttentionPlan::Task;
  using Visit = AttentionPlan::Visit;

  // Calls `body(its index in the task, its reader, its first column in the row)`.
  template <typename Body>
  void for_each_query(const Task& task, int kv_head, const Body& body) const {
    for (int i = 0; i < task.readers.size(); ++i) {
      for (int member = 0; member < group_; ++member) {
        body(i * group_ + member, plan_.readers[task.readers.first + i],
             (kv_head * group_ + member) * layout_.head_size);
      }
    }
  }

  kernels::Cut cut_of(int kv_head, int index) const {
    const Visit& visit = plan_.visits[index];
    const PageId* pages = plan_.readers[visit.readers.first].pages.data() + visit.pages.first;
    kernels::Cut cut{visit.pages.first, visit.pages.size(), {}};
    for (int i = 0; i < cut.pages; ++i) cut.heads[i] = cache_.head(pages[i], op_.layer, kv_head);
    return cut;
  }

  // What this thread is likely to read next, even if that is in another task.
  kernels::Cut cut_after(int kv_head, int index) const {
    if (index + 1 < std::ssize(plan_.visits)) return cut_of(kv_head, index + 1);
    return kv_head + 1 < kv_heads_ ? cut_of(kv_head + 1, 0) : kernels::Cut{};
  }

  kernels::Summary* parts_of(int kv_head, const Visit& visit) const {
    return &parts_[(kv_head * plan_.parts + visit.first_part) * group_];
  }

  const Attend& op_;
  const kernels::AttentionKernels& kernels_;
  const CpuCache& cache_;
  HeadLayout layout_;
  int kv_heads_;
  int group_;
  AttentionPlan plan_;
  std::vector<kernels::Summary>& parts_;
};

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
      kernels.attention->cache(cache.layout(), key, on_cpu(op.values).row(row) + kv_head * size,
                               position % kPageTokens,
                               cache.head(rows[row].pages[position / kPageTokens], op.layer, kv_head));
    }
  });
}

void Attender::run(const Attend& op, std::span<const Row> rows) {
  const AttendJob job(op, rows, kernels_, pool_.size(), parts_);
  const int widest = job.widest();
  grow(queries_, widest * pool_.size());
  grow(summaries_, widest * pool_.size());
  pool_.for_each(job.tasks(), [&](int item, int thread) {
    job.run_task(item, &queries_[thread * widest], &summaries_[thread * widest]);
  });
  if (job.merges() == 0) return;
  pool_.for_each(job.merges(),
                 [&](int item, int thread) { job.run_merge(item, &summaries_[thread * widest]); });
}

}  // namespace sluice::cpu
