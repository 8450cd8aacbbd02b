#include "server/cli/stop_signal.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace sluice {
namespace {

constexpr std::chrono::seconds kGrace{1};

std::atomic<bool> stopping = false;

}  // namespace

void watch_stop_signals(std::chrono::seconds time_to_save) {
  const timespec patience = {.tv_sec = (time_to_save + kGrace).count(), .tv_nsec = 0};
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, patience] {
    int received = 0;
    sigwait(&signals, &received);
    stopping = true;
    stopping.notify_all();
    sigtimedwait(&signals, nullptr, &patience);
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

bool stop_requested() { return stopping; }

void wait_for_stop() { stopping.wait(false); }

}  // namespace sluice
