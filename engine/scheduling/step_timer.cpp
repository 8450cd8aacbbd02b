#include "engine/scheduling/step_timer.h"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sluice {
namespace {

// The median of five ignores two freak steps, and follows a real change in three.
constexpr size_t kMeasurements = 5;

// A row's weights cost at least as much as attending to this many positions, even in a small model.
constexpr double kWeightsInPositions = 512;

double work_if_attention_is_dear(StepLoad load) {
  return load.rows * kWeightsInPositions + static_cast<double>(load.depth);
}

}  // namespace

void StepTimer::record(StepLoad load, double seconds) {
  if (recent_.size() == kMeasurements) recent_.pop_front();
  recent_.push_back({.load = load, .seconds = seconds});
}

int StepTimer::rows_within(double seconds, StepLoad load, int position, int limit) const {
  if (recent_.empty()) return 0;
  int rows = 0;
  while (rows < limit && predict(load.with(position, rows + 1)) <= seconds) ++rows;
  return rows;
}

double StepTimer::predict(StepLoad load) const {
  std::vector<double> predictions;
  predictions.reserve(recent_.size());
  for (const Measurement& known : recent_) {
    const double by_rows = static_cast<double>(load.rows) / known.load.rows;
    const double by_work = work_if_attention_is_dear(load) / work_if_attention_is_dear(known.load);
    predictions.push_back(known.seconds * std::max(by_rows, by_work));
  }
  std::ranges::sort(predictions);
  return predictions[predictions.size() / 2];
}

}  // namespace sluice
