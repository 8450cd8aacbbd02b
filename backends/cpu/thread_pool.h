// Threads that share out the items of one job at a time, at a cost of well under a microsecond a job.
//
// A job waits only for threads that have joined it, so one that the system has put aside holds no
// one up, and workers offer their cores to other programs between jobs. They spin for a moment when
// there is no job, and then sleep: an idle pool uses no CPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace sluice::cpu {

class ThreadPool {
 public:
  // `thread` is from 0 to size() - 1, for indexing scratch memory. The body must not throw.
  using Body = std::function<void(int item, int thread)>;

  // The caller of `for_each` counts as one of the threads. Each of the others first calls `start`, if set.
  explicit ThreadPool(int threads, const std::function<void(int thread)>& start = {});
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  // Runs `body` on items 0 to count - 1, and returns when all are done. One caller at a time. Each
  // thread walks its own consecutive share, so that memory streams, and then helps with the others'.
  void for_each(int count, const Body& body);

 private:
  struct alignas(64) Share {
    std::atomic<int> next;
    int end = 0;
  };

  void serve(int thread);
  uint32_t await_job(uint32_t last_job);
  bool join();
  void work(int thread);
  void give_way() const;
  void announce();
  void stop();

  static constexpr uint32_t kOpen = 1U << 31;

  std::vector<Share> shares_;
  const Body* body_ = nullptr;
  std::atomic<uint32_t> job_ = 0;      // counts jobs
  std::atomic<uint32_t> members_ = 0;  // workers inside the job, plus kOpen while more may join
  std::atomic<bool> stopping_ = false;
  std::atomic<int> caller_cpu_ = -1;
  std::vector<std::thread> workers_;
};

}  // namespace sluice::cpu
