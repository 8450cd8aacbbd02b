// What one run of `sluice bench` measured, as a JSON file and beside another run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"

namespace sluice {

struct BenchCase {
  std::string kind;  // "prompt" or "decode"
  int depth = 0;
  int rows = 0;
  double seconds = 0;
  double bytes = 0;  // of weights and cache read
  double operations = 0;

  double tokens_per_second() const { return rows / seconds; }
};

struct BenchReport {
  std::string model;
  std::string backend;
  size_t weight_bytes = 0;  // read in each step
  size_t cache_bytes_per_token = 0;
  std::optional<DeviceLimits> limits{};
  std::vector<BenchCase> cases{};
};

// These two throw InputError, naming the file. Reading gives only what a comparison needs.
void write_bench_report(const BenchReport& report, const std::filesystem::path& path);
BenchReport read_bench_report(const std::filesystem::path& path);

// Prints the cases that both runs have. Throws InputError if there are none.
void print_comparison(const BenchReport& before, const BenchReport& after);

}  // namespace sluice
