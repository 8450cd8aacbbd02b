#include "engine/errands.h"

#include <chrono>

namespace sluice {

void Errands::run(const Errand& errand, const std::function<void()>& while_waiting) {
  constexpr std::chrono::milliseconds kMoment{25};
  std::unique_lock lock(mutex_);
  const auto entry = entries_.insert(entries_.end(), {&errand});
  try {
    wake_engine_();
    while (!changed_.wait_for(lock, kMoment, [&] { return entry->done || closed_; })) while_waiting();
  } catch (...) {
    entries_.erase(entry);
    throw;
  }
  const std::exception_ptr failure = entry->done ? entry->failure : closed_;
  entries_.erase(entry);
  if (failure) std::rethrow_exception(failure);
}

bool Errands::attend(Scheduler& scheduler) {
  const std::scoped_lock lock(mutex_);
  bool any_ended = false;
  for (Entry& entry : entries_) {
    if (entry.done) continue;
    try {
      entry.done = (*entry.errand)(scheduler);
    } catch (...) {
      entry.done = true;
      entry.failure = std::current_exception();
    }
    any_ended = any_ended || entry.done;
  }
  if (any_ended) changed_.notify_all();
  return any_ended;
}

void Errands::close(std::exception_ptr reason) {
  const std::scoped_lock lock(mutex_);
  closed_ = std::move(reason);
  changed_.notify_all();
}

}  // namespace sluice
