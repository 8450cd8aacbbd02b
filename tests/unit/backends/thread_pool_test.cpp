#include "backends/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <latch>
#include <random>

#include "tests/unit/support/catch.h"

namespace sluice::cpu {

TEST_CASE("each item of each job runs exactly once, before the job returns") {
  std::mt19937 random(1);
  ThreadPool pool(GENERATE(1, 2, 5));
  int wrong = 0;
  for (int job = 0; job < 2000; ++job) {
    std::vector<int> runs(random() % 40);
    pool.for_each(static_cast<int>(runs.size()), [&](int item, int) { ++runs[item]; });
    wrong += static_cast<int>(runs.size() - std::ranges::count(runs, 1));
  }
  CHECK(wrong == 0);
}

TEST_CASE("workers that have gone to sleep wake for the next job") {
  ThreadPool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::latch everyone(3);
  std::vector<int> items_by_thread(3);
  pool.for_each(3, [&](int, int thread) {
    ++items_by_thread[thread];
    everyone.arrive_and_wait();
  });
  CHECK(items_by_thread == std::vector{1, 1, 1});
}

}  // namespace sluice::cpu
