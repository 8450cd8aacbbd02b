// `sluice bench`: the model's speed on prompts and on decoding, beside the machine's measured limits.
#pragma once

#include <vector>

#include "backends/backend.h"
#include "engine/files/checkpoint.h"
#include "engine/model/model.h"

namespace sluice {

struct BenchOptions {
  std::vector<int> prompt_tokens = {512};
  std::vector<int> depths = {0, 2048};  // tokens already in the cache
  std::vector<int> rows = {1, 4, 8};    // sequences that decode together
};

// Prints a table on standard output. The model must have no pages yet. Throws InputError if the
// cases need more memory than there is.
void run_bench(const Checkpoint& checkpoint, Model& model, Backend& backend, const BenchOptions& options);

}  // namespace sluice
