// Carries one request's events from the engine's thread to its reader. Sending never waits: a reader
// that falls behind makes the channel congested, and the engine suspends that sequence alone.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/doorbell.h"
#include "engine/request.h"

namespace sluice {

class Channel {
 public:
  // `wake_engine` is called, on any thread, when the channel closes or stops being congested.
  // `reader`, if given, rings at each event.
  Channel(int capacity, std::function<void()> wake_engine, std::shared_ptr<Doorbell> reader = nullptr);

  // Any event but a Delta closes the channel, and what is sent after that is dropped. So either side
  // ends a request by sending Failed.
  void send(Event event);
  std::optional<Event> receive(std::chrono::milliseconds timeout);

  bool closed() const;
  // From when `capacity` events are unread until half of them have been read.
  bool congested() const;

 private:
  size_t capacity_;
  std::function<void()> wake_engine_;
  std::shared_ptr<Doorbell> reader_;

  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Event> events_;
  size_t backlog_ = 0;  // the weight of `events_`
  bool closed_ = false;
  bool congested_ = false;
};

}  // namespace sluice
