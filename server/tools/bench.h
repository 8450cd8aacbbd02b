// `sluice bench`: the model's speed on prompts and on decoding, beside the machine's measured limits.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "server/model_source.h"

namespace sluice {

struct BenchOptions {
  std::vector<int> prompt_tokens = {512};
  std::vector<int> depths = {0, 2048};  // tokens already in the cache
  std::vector<int> rows = {1, 4, 8};    // sequences that decode together
  std::filesystem::path json;           // where to save the run
  std::vector<std::string> compared;    // saved runs: one to compare with this run, or two with each other

  bool only_compares() const { return compared.size() == 2; }
};

// Prints a table on standard output. The model must have no pages yet. Throws InputError if the
// cases need more memory than there is.
void run_bench(const LoadedWeights& weights, Backend& backend, const BenchOptions& options);

// For options that name two saved runs.
void compare_saved_runs(const BenchOptions& options);

}  // namespace sluice
