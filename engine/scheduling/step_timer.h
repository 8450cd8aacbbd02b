// Predicts how long a step will take from how long the last few did, so that a prompt can be cut into
// chunks that do not hold up other people's streams.
//
// It assumes only that a step with k times the rows and k times the attention takes at most k times as
// long. That errs towards short steps after a change of depth, until new measurements come in.
#pragma once

#include <cstdint>
#include <deque>

namespace sluice {

// The work in a step.
struct StepLoad {
  int rows = 0;
  int64_t depth = 0;  // the sum of the rows' positions

  // With `count` more rows, at consecutive positions from `position`.
  StepLoad with(int position, int count) const {
    return {.rows = rows + count, .depth = depth + count * (2 * int64_t{position} + count - 1) / 2};
  }
};

class StepTimer {
 public:
  void record(StepLoad load, double seconds);

  // How many rows from `position` on, up to `limit`, can join `load` in a step of `seconds`. None until
  // a step has been recorded.
  int rows_within(double seconds, StepLoad load, int position, int limit) const;

 private:
  struct Measurement {
    StepLoad load;
    double seconds = 0;
  };

  double predict(StepLoad load) const;

  std::deque<Measurement> recent_;
};

}  // namespace sluice
