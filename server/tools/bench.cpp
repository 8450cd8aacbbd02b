#include "server/tools/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>

#include "backends/host.h"
#include "engine/error.h"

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

  double bytes(int passes, int cached_tokens) const {
    return 1.0 * model_.streamed_bytes() * passes + 1.0 * model_.page_bytes() / kPageTokens * cached_tokens;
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

  void prompt(int depth, int tokens) {
    const double seconds = median_seconds([&] {
      for (int first = 0; first < tokens; first += kChunkTokens) {
        const int count = std::min(kChunkTokens, tokens - first);
        forward({{std::span(tokens_).subspan(first, count), depth + first, pages_,
                  first + count == tokens ? 1 : 0}});
      }
    });
    report("prompt", depth, tokens, seconds, cost_.bytes((tokens + kChunkTokens - 1) / kChunkTokens, depth),
           cost_.operations(tokens, 1));
  }

  void decode(int depth, int rows) {
    const int pages = pages_for(depth + 1);
    std::vector<TokenRun> batch(rows);
    for (int row = 0; row < rows; ++row) {
      batch[row] = {std::span(tokens_).subspan(row, 1), depth, std::span(pages_).subspan(row * pages, pages),
                    1};
    }
    report("decode", depth, rows, median_seconds([&] { forward(batch); }), cost_.bytes(1, rows * depth),
           cost_.operations(rows, rows));
  }

 private:
  void forward(const std::vector<TokenRun>& batch) { model_.forward(batch, {}); }

  static void report(std::string_view name, int depth, int tokens, double seconds, double bytes,
                     double operations) {
    fmt::print("{:<8}{:>7}{:>8}{:>11.1f}{:>10.1f}{:>8.1f}{:>8.0f}\n", name, depth, tokens, seconds * 1e3,
               tokens / seconds, bytes / seconds / 1e9, operations / seconds / 1e9);
    std::fflush(stdout);
  }

  Model& model_;
  Cost cost_;
  std::vector<Token> tokens_;
  std::vector<PageId> pages_;
};

}  // namespace

void run_bench(const Checkpoint& checkpoint, Model& model, Backend& backend, const BenchOptions& options) {
  fmt::print("{}; {} MB of weights read in each step\n", backend.description(),
             model.streamed_bytes() / 1'000'000);
  if (const std::optional<DeviceLimits> limits = backend.measure_limits()) {
    fmt::print("Limits: memory {:.1f} GB/s, int8 {:.0f} GOPS, f32 {:.0f} GFLOPS\n",
               limits->bytes_per_second / 1e9, limits->integer_operations_per_second / 1e9,
               limits->float_operations_per_second / 1e9);
  }
  Bench bench(checkpoint.config(), model, options);
  fmt::print("\n{:<8}{:>7}{:>8}{:>11}{:>10}{:>8}{:>8}\n", "", "depth", "rows", "ms", "tok/s", "GB/s", "GOPS");
  for (const int depth : options.depths) {
    for (const int tokens : options.prompt_tokens) bench.prompt(depth, tokens);
    for (const int rows : options.rows) bench.decode(depth, rows);
  }
}

}  // namespace sluice
