#include "backends/cpu/attention_plan.h"

#include <algorithm>
#include <utility>

#include "kernels/attention.h"

namespace sluice::cpu {
namespace {

using kernels::kCutPages;
using kernels::kCutTokens;
using Reader = AttentionPlan::Reader;

// A prompt is bundled by this many queries: enough to repay fetching a cut, and few enough to stay in cache.
constexpr int kPromptQueries = 48;
// Fetching a page takes about as long as this many queries' arithmetic on it.
constexpr int kFetchCost = 4;
// Threads finish at about the same time if each has this many tasks.
constexpr int kTasksPerThread = 4;
// Bounds the memory of the summaries that wait to be merged, at a kilobyte each.
constexpr int kMostSummaries = 1 << 15;

bool same_sequence(const Reader& a, const Reader& b) { return a.pages.data() == b.pages.data(); }

bool comes_before(const Reader& a, const Reader& b) {
  if ((same_sequence(a, b) && a.pages.size() == b.pages.size()) || std::ranges::equal(a.pages, b.pages))
    return a.last < b.last;
  return std::ranges::lexicographical_compare(a.pages, b.pages);
}

bool sees(const Reader& reader, int cut) {
  return reader.first / kCutTokens <= cut && cut <= reader.last / kCutTokens;
}

bool share(const Reader& a, const Reader& b, int cut) {
  if (!sees(a, cut) || !sees(b, cut)) return false;
  if (same_sequence(a, b)) return true;
  const int first = cut * kCutPages;
  return std::min(std::ssize(a.pages), std::ssize(b.pages)) >= first + kCutPages &&
         std::ranges::equal(a.pages.subspan(first, kCutPages), b.pages.subspan(first, kCutPages));
}

// The readers from `first` on that have something to gain from being in one task.
Interval bundle_from(std::span<const Reader> readers, int first, int group) {
  int end = first + 1;
  for (; end < std::ssize(readers); ++end) {
    const Reader& previous = readers[end - 1];
    const Reader& reader = readers[end];
    if (same_sequence(previous, reader) && (end - first) * group >= kPromptQueries) break;
    if (!share(previous, reader, std::max(previous.first, reader.first) / kCutTokens)) break;
  }
  return {first, end};
}

}  // namespace

AttentionPlan::AttentionPlan(const Attend& op, std::span<const Row> rows, const Shape& shape) {
  for (int row = 0; row < op.rows; ++row) {
    const int position = rows[row].position;
    readers.push_back({.row = row,
                       .first = op.window == 0 ? 0 : std::max(0, position + 1 - op.window),
                       .last = op.causal ? position : rows[row].length - 1,
                       .pages = rows[row].pages});
  }
  if (!std::ranges::is_sorted(readers, comes_before)) std::ranges::sort(readers, comes_before);
  for (int first = 0; first < op.rows; first = tasks.back().readers.end) {
    const Interval bundle = bundle_from(readers, first, shape.group);
    const int first_visit = static_cast<int>(visits.size());
    add_visits(bundle);
    tasks.push_back({bundle, {first_visit, static_cast<int>(visits.size())}});
  }
  if (shape.threads > 1) split_long_tasks(shape);
}

void AttentionPlan::add_visits(Interval bundle) {
  const auto bundled = std::span(readers).subspan(bundle.first, bundle.size());
  const int first_cut = std::ranges::min(bundled, {}, &Reader::first).first / kCutTokens;
  const int last_cut = std::ranges::max(bundled, {}, &Reader::last).last / kCutTokens;
  for (int cut = first_cut; cut <= last_cut; ++cut) {
    for (int i = bundle.first; i < bundle.end; ++i) {
      const Reader& reader = readers[i];
      if (!sees(reader, cut)) continue;
      const Interval pages{std::max(reader.first / kPageTokens, cut * kCutPages),
                           std::min(reader.last / kPageTokens + 1, (cut + 1) * kCutPages)};
      if (i == bundle.first || !share(readers[i - 1], reader, cut)) visits.push_back({{i, i}, pages});
      Visit& visit = visits.back();
      ++visit.readers.end;
      visit.pages = {std::min(visit.pages.first, pages.first), std::max(visit.pages.end, pages.end)};
    }
  }
}

void AttentionPlan::split_long_tasks(const Shape& shape) {
  const auto sum = [&](Interval which, const auto& measure) {
    int64_t total = 0;
    for (int i = which.first; i < which.end; ++i) total += measure(visits[i]);
    return total;
  };
  const auto rows = [](const Visit& visit) { return visit.readers.size(); };
  const auto cost = [&](const Visit& visit) {
    return visit.pages.size() * (rows(visit) * shape.group + kFetchCost);
  };
  const int64_t fair_cost =
      sum({0, static_cast<int>(visits.size())}, cost) * shape.kv_heads / shape.threads / kTasksPerThread;

  for (const Task& task : std::exchange(tasks, {})) {
    if (task.visits.size() == 1 || sum(task.visits, cost) <= fair_cost ||
        (parts + sum(task.visits, rows)) * shape.kv_heads * shape.group > kMostSummaries) {
      tasks.push_back(task);
      continue;
    }
    merges.push_back(task);
    int64_t room = 0;
    for (int i = task.visits.first; i < task.visits.end; ++i) {
      if (room < cost(visits[i])) {
        tasks.push_back({task.readers, {i, i}});
        room = fair_cost;
      }
      room -= cost(visits[i]);
      ++tasks.back().visits.end;
      visits[i].first_part = std::exchange(parts, parts + rows(visits[i]));
    }
  }
}

}  // namespace sluice::cpu
