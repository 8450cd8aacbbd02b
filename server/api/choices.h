// Runs every choice of an order on the engine, and merges their events. Destroying it cancels them.
//
// No more are submitted at a time than there are slots, so a large batch does not hold up the queue. The
// choices of one prompt share it through the cache.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "server/api/generation.h"

namespace sluice {

class Choices {
 public:
  struct News {
    int index = 0;
    Event event;
  };

  // Takes the order's request and prompts. Throws HttpError or InputError if any choice could not run.
  Choices(const Call& call, Order& order);

  int count() const { return static_cast<int>(prompts_.size()) * per_prompt_; }
  int per_prompt() const { return per_prompt_; }
  bool all_ended() const { return submitted_ == count() && running_.empty(); }

  // The next event, or nothing if none comes in time. Of a prompt's choices only the first scores it, and
  // all of those scores come before any event of the others.
  std::optional<News> next(std::chrono::milliseconds timeout);

  // Cancels one choice, and drops its unread events.
  void cancel(int index);

 private:
  struct Running {
    int index;
    RequestHandle handle;
  };

  void submit_more();
  std::optional<News> poll();

  Engine& engine_;
  Request request_;  // without a prompt
  std::vector<std::vector<Token>> prompts_;
  int per_prompt_;
  size_t most_running_ = 1;
  std::shared_ptr<Doorbell> doorbell_;

  std::deque<Running> running_;  // in the order in which to ask them
  int submitted_ = 0;
  std::optional<int> scoring_;  // the choice whose scores the next ones wait for
};

}  // namespace sluice
