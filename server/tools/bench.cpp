#include "server/tools/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>

#include "backends/host.h"
#include "engine/error.h"
#include "server/tools/bench_report.h"

namespace sluice {
namespace {

constexpr int kChunkTokens = 256;

// The median time of at least three runs and at least a second.
double median_seconds(const std::function<void()>& work) {
  std::vector<double> times;
  while (times.size() < 3 || std::reduce(times.begin(), times.end()) < 1) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// The least work that the model's definition asks for, counting a multiply-add as two operations.
class Cost {
 public:
  Cost(const ModelConfig& config, const Model& model) : config_(config), model_(model) {}

  double operations(int rows, int outputs) const {
    const double attention = 2.0 * (config_.heads + config_.kv_heads) * config_.head_size;
    const double layer = config_.width * (attention + 3.0 * config_.mlp_width);
    // The last layer computes only queries, keys and values for rows without an output.
    const double skipped =
        config_.width * (1.0 * config_.heads * config_.head_size + 3.0 * config_.mlp_width);
    return 2 * (layer * config_.layers * rows - skipped * (rows - outputs) +
                1.0 * config_.width * config_.vocabulary_size * outputs);
  }

  // What one pass reads, when each of its sequences has `depth` tokens in the cache.
  double bytes(int depth, int sequences = 1) const {
    double seen = 0;  // tokens, summed over layers
    for (const int window : config_.windows) seen += window > 0 ? std::min(window, depth) : depth;
    return model_.streamed_bytes() + sequences * seen / config_.layers * model_.page_bytes() / kPageTokens;
  }

 private:
  const ModelConfig& config_;
  const Model& model_;
};

class Bench {
 public:
  Bench(const ModelConfig& config, Model& model, const BenchOptions& options)
      : model_(model), cost_(config, model) {
    const int64_t depth = std::ranges::max(options.depths);
    const int64_t prompt = std::ranges::max(options.prompt_tokens);
    const int64_t rows = std::ranges::max(options.rows);
    const int64_t pages = std::max((depth + prompt) / kPageTokens + 1, rows * (depth / kPageTokens + 1));
    if (pages > static_cast<int64_t>(available_memory() / model.page_bytes())) {
      throw InputError(
          "these cases need {} MiB of cache and {} MiB is free: use fewer --rows or smaller --depths",
          pages * (model.page_bytes() >> 10) >> 10, available_memory() >> 20);
    }
    std::mt19937 random(1);
    tokens_.resize(std::max<int64_t>({prompt, rows, kPageTokens}));
    for (Token& token : tokens_) token = static_cast<Token>(random() % config.vocabulary_size);

    // Speed does not depend on what the cache holds, so one page is computed and the rest are copies.
    pages_.resize(pages);
    std::iota(pages_.begin(), pages_.end(), 0);
    model.reserve_pages(static_cast<int>(pages));
    forward({{std::span(tokens_).first(kPageTokens), 0, pages_, 1}});
    for (PageId page = 1; page < pages; ++page) model.copy_page(0, page);
  }

  BenchCase prompt(int depth, int tokens) {
    const double seconds = median_seconds([&] {
      for (int first = 0; first < tokens; first += kChunkTokens) {
        const int count = std::min(kChunkTokens, tokens - first);
        forward({{std::span(tokens_).subspan(first, count), depth + first, pages_,
                  first + count == tokens ? 1 : 0}});
      }
    });
    double bytes = 0;
    for (int first = 0; first < tokens; first += kChunkTokens) bytes += cost_.bytes(depth + first);
    return {"prompt", depth, tokens, seconds, bytes, cost_.operations(tokens, 1)};
  }

  BenchCase decode(int depth, int rows) {
    const int pages = pages_for(depth + 1);
    std::vector<TokenRun> batch(rows);
    for (int row = 0; row < rows; ++row) {
      batch[row] = {std::span(tokens_).subspan(row, 1), depth, std::span(pages_).subspan(row * pages, pages),
                    1};
    }
    const double seconds = median_seconds([&] { forward(batch); });
    return {"decode", depth, rows, seconds, cost_.bytes(depth, rows), cost_.operations(rows, rows)};
  }

 private:
  void forward(const std::vector<TokenRun>& batch) { model_.forward(batch, {}); }

  Model& model_;
  Cost cost_;
  std::vector<Token> tokens_;
  std::vector<PageId> pages_;
};

void print_case(const BenchCase& timed) {
  fmt::print("{:<8}{:>7}{:>8}{:>11.1f}{:>10.1f}{:>8.1f}{:>8.0f}\n", timed.kind, timed.depth, timed.rows,
             timed.seconds * 1e3, timed.tokens_per_second(), timed.bytes / timed.seconds / 1e9,
             timed.operations / timed.seconds / 1e9);
  std::fflush(stdout);
}

void print_heading(const BenchReport& report) {
  fmt::print("{}; {} MB of weights read in each step, and {:.1f} kB of cache for each token\n",
             report.backend, report.weight_bytes / 1'000'000, report.cache_bytes_per_token / 1e3);
  if (const std::optional<DeviceLimits>& limits = report.limits) {
    fmt::print("Limits: memory {:.1f} GB/s, int8 {:.0f} GOPS, f32 {:.0f} GFLOPS\n",
               limits->bytes_per_second / 1e9, limits->integer_operations_per_second / 1e9,
               limits->float_operations_per_second / 1e9);
  }
  fmt::print("\n{:<8}{:>7}{:>8}{:>11}{:>10}{:>8}{:>8}\n", "", "depth", "rows", "ms", "tok/s", "GB/s", "GOPS");
}

}  // namespace

void run_bench(const LoadedWeights& weights, Backend& backend, const BenchOptions& options) {
  std::optional<BenchReport> before;
  if (!options.compared.empty()) before = read_bench_report(options.compared.front());

  Model& model = *weights.model;
  BenchReport report{.model = weights.path.string(),
                     .backend = backend.description(),
                     .weight_bytes = model.streamed_bytes(),
                     .cache_bytes_per_token = model.page_bytes() / kPageTokens,
                     .limits = backend.measure_limits()};
  Bench bench(weights.checkpoint->config(), model, options);
  print_heading(report);
  const auto add = [&](const BenchCase& timed) {
    print_case(timed);
    report.cases.push_back(timed);
  };
  for (const int depth : options.depths) {
    for (const int tokens : options.prompt_tokens) add(bench.prompt(depth, tokens));
    for (const int rows : options.rows) add(bench.decode(depth, rows));
  }

  if (!options.json.empty()) write_bench_report(report, options.json);
  if (!before) return;
  fmt::print("\n");
  print_comparison(*before, report);
}

void compare_saved_runs(const BenchOptions& options) {
  const BenchReport before = read_bench_report(options.compared.front());
  print_comparison(before, read_bench_report(options.compared.back()));
}

}  // namespace sluice
