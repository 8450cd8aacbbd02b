#include "engine/channel.h"

#include <utility>

namespace sluice {
namespace {

constexpr size_t kAlternativesPerEvent = 100;

// A token with thousands of alternatives counts as many events, so that a backlog is bounded in bytes.
size_t weight_of(const Event& event) {
  size_t alternatives = 0;
  if (const auto* delta = std::get_if<Delta>(&event)) {
    for (const Logprobs& logprobs : delta->logprobs) alternatives += logprobs.top.size();
    for (const Logprobs& logprobs : delta->prompt_logprobs) alternatives += logprobs.top.size();
  }
  return 1 + alternatives / kAlternativesPerEvent;
}

}  // namespace

Channel::Channel(int capacity, std::function<void()> wake_engine, std::shared_ptr<Doorbell> reader)
    : capacity_(capacity), wake_engine_(std::move(wake_engine)), reader_(std::move(reader)) {}

void Channel::send(Event event) {
  const bool is_last = !std::holds_alternative<Delta>(event);
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    closed_ = is_last;
    backlog_ += weight_of(event);
    congested_ = congested_ || backlog_ >= capacity_;
    events_.push_back(std::move(event));
  }
  arrived_.notify_one();
  if (reader_) reader_->ring();
  if (is_last) wake_engine_();
}

std::optional<Event> Channel::receive(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  // Even a wait of no time gives up the CPU.
  if (timeout.count() > 0) arrived_.wait_for(lock, timeout, [&] { return !events_.empty(); });
  if (events_.empty()) return std::nullopt;
  Event event = std::move(events_.front());
  events_.pop_front();
  backlog_ -= weight_of(event);
  if (congested_ && backlog_ <= capacity_ / 2) {
    congested_ = false;
    lock.unlock();
    wake_engine_();
  }
  return event;
}

bool Channel::closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

bool Channel::congested() const {
  const std::scoped_lock lock(mutex_);
  return congested_;
}

}  // namespace sluice
