// What a thread sleeps on until another has news for it. A ring is remembered until the next wait.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace sluice {

class Doorbell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    rung_ = true;
    ringing_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    ringing_.wait(lock, [&] { return rung_; });
    rung_ = false;
  }

  void wait_for(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    ringing_.wait_for(lock, timeout, [&] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable ringing_;
  bool rung_ = false;
};

}  // namespace sluice
