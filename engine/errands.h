// Brief work that other threads need done on the engine's thread, between two steps.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>

namespace sluice {

class Scheduler;

class Errands {
 public:
  // Returns false to be tried again after the next step.
  using Errand = std::function<bool(Scheduler&)>;

  explicit Errands(std::function<void()> wake_engine) : wake_engine_(std::move(wake_engine)) {}

  // See Engine::run_errand. However it ends, the errand is not called afterwards.
  void run(const Errand& errand, const std::function<void()>& while_waiting);

  // These two are for the engine's thread. The first returns whether any errand ended.
  bool attend(Scheduler& scheduler);
  // Makes every unfinished run() throw `reason`, and every later one.
  void close(std::exception_ptr reason);

 private:
  struct Entry {
    const Errand* errand;
    bool done = false;
    std::exception_ptr failure{};
  };

  std::function<void()> wake_engine_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Entry> entries_;
  std::exception_ptr closed_;
};

}  // namespace sluice
