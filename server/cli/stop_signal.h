// SIGINT and SIGTERM as a request to stop. The process has a second to leave by itself, on top of its time
// to save. After that, or at a second signal, it exits with status 0: a load in progress, or a client that
// has stopped half way through its request, holds nothing worth waiting for.
#pragma once

#include <chrono>

namespace sluice {

// Call before any thread is started, since threads inherit the signal mask.
void watch_stop_signals(std::chrono::seconds time_to_save);

bool stop_requested();
void wait_for_stop();

}  // namespace sluice
