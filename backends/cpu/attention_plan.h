// Which rows read which pages together, and how that work is shared out. It is the same for each KV head.
//
// Rows whose sequences have a cut's pages in common visit it together. A row's visits are always in order
// of position, and no choice made here changes a bit of its result.
#pragma once

#include <span>
#include <vector>

#include "backends/ops.h"

namespace sluice::cpu {

// The indices from `first`, up to and without `end`.
struct Interval {
  int first;
  int end;

  int size() const { return end - first; }
};

struct AttentionPlan {
  // A row of the pass, and the positions that it sees.
  struct Reader {
    int row;
    int first;
    int last;
    std::span<const PageId> pages;
  };

  // Some readers read some pages of one cut, which they all find in the first one's table.
  struct Visit {
    Interval readers;
    Interval pages;
    int first_part = -1;  // where each reader's summary of this visit is kept, if a merge is to collect it
  };

  // One thread's work at a time.
  struct Task {
    Interval readers;
    Interval visits;
  };

  struct Shape {
    int kv_heads;
    int group;  // query heads for each of those
    int threads;
  };

  AttentionPlan(const Attend& op, std::span<const Row> rows, const Shape& shape);

  std::vector<Reader> readers;  // those with pages in common are neighbours
  std::vector<Visit> visits;
  std::vector<Task> tasks;
  std::vector<Task> merges;  // the tasks that were split for want of others, as they were before
  int parts = 0;

 private:
  void add_visits(Interval bundle);
  void split_long_tasks(const Shape& shape);
};

}  // namespace sluice::cpu
