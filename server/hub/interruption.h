// The caller's way to stop a fetch. Every wait and every long loop in the hub code goes through it.
#pragma once

#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "server/hub/hub.h"

namespace sluice::hub {

class Interruption {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit Interruption(std::function<bool()> requested) : requested_(std::move(requested)) {}

  void check() const {
    if (requested_()) throw DownloadInterrupted();
  }

  void sleep(std::chrono::milliseconds duration) const {
    const auto end = std::chrono::steady_clock::now() + duration;
    while (std::chrono::steady_clock::now() < end) {
      check();
      std::this_thread::sleep_for(kInterval);
    }
  }

 private:
  std::function<bool()> requested_;
};

}  // namespace sluice::hub
