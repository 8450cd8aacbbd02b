// Runs requests on a model, many at once, on a thread of its own that sleeps when there is no work.
//
// An answer depends only on the request and its seed: never on the load or on what is cached. Every
// method may be called from any thread, and only run_errand() waits for a step.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "engine/model/model.h"
#include "engine/options.h"
#include "engine/request.h"
#include "engine/status.h"
#include "engine/validation.h"

namespace sluice {

class Channel;
class Doorbell;
class Scheduler;
class MatcherFactory;
class Tokenizer;

// A submitted request. Dropping it cancels the request. It may outlive the engine.
class RequestHandle {
 public:
  explicit RequestHandle(std::shared_ptr<Channel> channel);
  RequestHandle(RequestHandle&&) noexcept = default;
  RequestHandle& operator=(RequestHandle&& other) noexcept;
  ~RequestHandle();

  // The next event, or nothing if none comes in time. None follows a Finished or a Failed.
  std::optional<Event> next(std::chrono::milliseconds timeout);

  // Stops the work soon. Unless the request had ended already, its last event is a Failed.
  void cancel();

 private:
  std::shared_ptr<Channel> channel_;
};

class Engine {
 public:
  // Reserves the model's pages; throws InputError for senseless options. The model and the tokenizer must
  // outlive the engine.
  Engine(Model& model, const Tokenizer& tokenizer, EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Throws InputError (ContextOverflow for too long a prompt) for a request that cannot run.
  // `reader`, if given, rings at each event, so that one thread can wait for several requests.
  RequestHandle submit(Request request, std::shared_ptr<Doorbell> reader = nullptr);

  EngineStatus status() const;

  // Calls `errand` on the engine's thread after each step until it returns true, and waits for that.
  // Throws what the errand throws, or what `while_waiting` does, which is called every few moments.
  void run_errand(const std::function<bool(Scheduler&)>& errand, const std::function<void()>& while_waiting);

  // The most tokens that one sequence can have, prompt and answer together.
  int context_tokens() const { return options_.context_tokens(); }

  // Soon fails every unfinished request, and any that is submitted later. The destructor does so too.
  void shut_down();

 private:
  class Loop;

  const Tokenizer* tokenizer_;
  int vocabulary_size_;
  EngineOptions options_;
  std::unique_ptr<MatcherFactory> matchers_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice
