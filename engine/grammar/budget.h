// Bounds the work on a grammar. It counts steps, never time, so a request fails or passes whatever the load.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "engine/error.h"

namespace sluice::grammar {

// A step is about one look-up in a hash table.
class Budget {
 public:
  static constexpr int64_t kToBuild = 16'000'000;
  static constexpr int64_t kForOneToken = 4'000'000;
  static constexpr int64_t kForEveryToken = 200'000;

  explicit Budget(int64_t steps) : left_(steps) {}

  void spend(size_t steps) {
    left_ -= static_cast<int64_t>(steps);
    if (left_ < reserved_)
      throw InputError("the grammar is too complex or too ambiguous: it takes too many steps");
  }

  // Until the next call, no more than this many of the steps left can be spent.
  void limit(int64_t steps) { reserved_ = std::max<int64_t>(left_ - steps, 0); }

  // Unused steps add up, so that a rare costly token passes and a run of them does not.
  void start_token() { left_ = std::min(left_ + kForEveryToken, kForOneToken); }

 private:
  int64_t left_;
  int64_t reserved_ = 0;
};

}  // namespace sluice::grammar
