// What one rendering may spend. Templates come from strangers, so every operation pays for its time
// and its memory in steps. Steps are counted, not timed: a template that passes, passes under any load.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace sluice::jinja {

constexpr size_t kMaxSourceBytes = size_t{1} << 20;
constexpr int kMaxSyntaxDepth = 200;  // blocks and operators within one another
constexpr int kMaxJsonDepth = 200;
constexpr int kMaxDepth = 1000;  // while rendering: blocks, operators, calls and values, all together
constexpr size_t kMaxTextBytes = size_t{64} << 20;
constexpr size_t kMaxItems = size_t{1} << 20;
constexpr int64_t kMaxSteps = 25'000'000;

// A step is one node of the syntax tree, or the equal of it in bytes handled.
constexpr size_t kBytesPerStep = 16;
constexpr size_t kStepsPerAllocation = 8;

// Holds this thread to so many steps while it lives.
class Budget {
 public:
  explicit Budget(int64_t steps) { steps_left_ = steps; }
  ~Budget() { steps_left_ = kUnlimited; }
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  static void spend(size_t steps) {
    steps_left_ -= static_cast<int64_t>(steps);
    if (steps_left_ < 0) refuse();
  }
  static void spend_bytes(size_t bytes) { spend(1 + bytes / kBytesPerStep); }

 private:
  [[noreturn]] static void refuse();

  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();
  static inline thread_local int64_t steps_left_ = kUnlimited;  // NOLINT(readability-identifier-naming)
};

// One step, and one level of recursion while it lives. Every recursive function holds one.
class Nesting {
 public:
  Nesting() {
    Budget::spend(1);
    if (depth_ == kMaxDepth) refuse();
    ++depth_;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  [[noreturn]] static void refuse();

  static inline thread_local int depth_ = 0;  // NOLINT(readability-identifier-naming)
};

// Call these before making a string or a collection of the given size.
void check_text_size(size_t bytes);
void check_item_count(size_t items);

}  // namespace sluice::jinja
