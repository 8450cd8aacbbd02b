#include "backends/cpu/thread_pool.h"

#include <sched.h>

#include <chrono>

#include "backends/host.h"

namespace sluice::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than the sampling between two steps, which would otherwise each begin with a wake-up.
constexpr std::chrono::milliseconds kSpinTime{2};
// Longer than the usual wait within a step. Beside a busy program, each yield gives up a whole time slice.
constexpr std::chrono::microseconds kPatience{100};
// Shorter than a time slice, so that a worker gives way before it is made to, with an item in hand.
constexpr std::chrono::microseconds kTurn{1500};

// Waits a little, and then leaves the core to any other thread that wants it, such as one serving a stream.
template <typename Condition>
bool spin(const Condition& done) {
  if (done()) return true;
  for (const auto end = Clock::now() + kPatience; Clock::now() < end;) {
    for (int i = 0; i < 4096; ++i) {
      if (done()) return true;
    }
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads, const std::function<void(int thread)>& start) : shares_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread, start] {
        if (start) start(thread);
        serve(thread);
      });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  announce();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::announce() {
  ++job_;
  job_.notify_all();
}

void ThreadPool::for_each(int count, const Body& body) {
  if (count == 1) {
    body(0, 0);
    return;
  }
  body_ = &body;
  caller_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
  for (int thread = 0; thread < size(); ++thread) {
    shares_[thread].next.store(static_cast<int>(int64_t{count} * thread / size()), std::memory_order_relaxed);
    shares_[thread].end = static_cast<int>(int64_t{count} * (thread + 1) / size());
  }
  members_.store(kOpen, std::memory_order_release);
  announce();
  work(0);
  members_ -= kOpen;
  while (!spin([&] { return members_ == 0; })) {
  }
}

void ThreadPool::serve(int thread) {
  auto turn_ends = Clock::now();
  for (uint32_t job = await_job(0); !stopping_; job = await_job(job)) {
    if (join()) {
      work(thread);
      --members_;
    }
    if (Clock::now() < turn_ends) continue;
    give_way();
    turn_ends = Clock::now() + kTurn;
  }
}

// Short of cores, the system is content to put a worker on the caller's, where it adds nothing. Half of
// a stranger's is better. The mask is narrowed only for as long as it takes to move.
void ThreadPool::give_way() const {
  const int cpu = sched_getcpu();
  if (cpu != caller_cpu_.load(std::memory_order_relaxed)) return std::this_thread::yield();
  const CpuList allowed = allowed_cpus();
  CpuList others = allowed;
  std::erase(others, cpu);
  if (!others.empty() && run_only_on(others)) run_only_on(allowed);
}

uint32_t ThreadPool::await_job(uint32_t last_job) {
  const auto bedtime = Clock::now() + kSpinTime;
  while (!spin([&] { return job_ != last_job; })) {
    if (Clock::now() > bedtime) job_.wait(last_job);
  }
  return job_;
}

bool ThreadPool::join() {
  uint32_t members = members_;
  while ((members & kOpen) != 0) {
    if (members_.compare_exchange_weak(members, members + 1)) return true;
  }
  return false;
}

void ThreadPool::work(int thread) {
  for (int i = 0; i < size(); ++i) {
    Share& share = shares_[(thread + i) % size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int item = share.next.fetch_add(1, std::memory_order_relaxed);
      if (item < share.end) (*body_)(item, thread);
    }
  }
}

}  // namespace sluice::cpu
