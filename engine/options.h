// How much an engine may take on at once.
#pragma once

#include <cstddef>
#include <functional>

namespace sluice {

// Seconds on a clock that never goes back.
double steady_seconds();

struct EngineOptions {
  int pool_tokens = 4096;       // room for keys and values, shared by all sequences
  int trained_context = 0;      // no sequence grows longer than this; 0 for no limit but the pool
  int slots = 32;               // how many sequences may run at once
  int batch_rows = 256;         // the most prompt tokens in a step
  double step_seconds = 0.125;  // what a step should take while anyone is decoding
  int unread_events = 1024;     // a sequence pauses while its reader is this far behind
  std::function<double()> clock = steady_seconds;

  // The most tokens that one sequence can have, prompt and answer together.
  int context_tokens() const;
};

// The pool's size when the user names none: the trained context, or as much of it as fits in a fair
// share of `available_bytes` (available_memory(), once the weights are loaded).
int default_pool_tokens(int trained_context, size_t page_bytes, size_t available_bytes);

}  // namespace sluice
