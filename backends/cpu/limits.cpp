#include "backends/cpu/limits.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "backends/cpu/memory.h"
#include "backends/host.h"

namespace sluice::cpu {
namespace {

// The best of a few tries at `items` pieces of work, each of which says how much it did.
double best_rate(ThreadPool& pool, int items, const std::function<double(int item)>& work) {
  double best = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    std::atomic<double> done = 0;
    const auto start = std::chrono::steady_clock::now();
    pool.for_each(items, [&](int item, int) { done += work(item); });
    best = std::max(best,
                    done / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

DeviceLimits measure_limits(const kernels::Probes& probes, ThreadPool& pool) {
  constexpr size_t kPieceBytes = 1 << 20;
  constexpr int kRounds = 1 << 20;
  // A gigabyte is more than any cache holds.
  const int pieces = static_cast<int>(std::clamp<size_t>(available_memory() / 2 / kPieceBytes, 1, 1024));
  const Memory memory = allocate(pieces * kPieceBytes);
  const auto piece = [&](int item) { return std::span(memory.get() + item * kPieceBytes, kPieceBytes); };
  pool.for_each(pieces, [&](int item, int) { std::memset(piece(item).data(), item, kPieceBytes); });
  return {
      .bytes_per_second = best_rate(pool, pieces, [&](int item) { return probes.read_bytes(piece(item)); }),
      .integer_operations_per_second =
          best_rate(pool, 16 * pool.size(), [&](int) { return probes.integer_operations(kRounds); }),
      .float_operations_per_second =
          best_rate(pool, 16 * pool.size(), [&](int) { return probes.float_operations(kRounds); }),
  };
}

}  // namespace sluice::cpu
