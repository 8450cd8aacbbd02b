// Runs requests on a model, many at once, on a thread of its own that sleeps when there is no work.
//
// An answer depends only on the request and its seed: never on the load or on what is cached. Every
// method may be called from any thread, and none waits for a step.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/error.h"
#include "engine/model/model.h"
#include "engine/request.h"

namespace sluice {

class Channel;
class Tokenizer;

// Seconds on a clock that never goes back.
double steady_seconds();

struct EngineOptions {
  int pool_tokens = 4096;     // room for keys and values, shared by all sequences
  int trained_context = 0;    // no sequence grows longer than this; 0 for no limit but the pool
  int slots = 32;             // how many sequences may run at once
  int batch_rows = 256;       // the most tokens in a step, unless more sequences than that are decoding
  double step_seconds = 0.2;  // what a step should take while anyone is decoding
  int unread_events = 1024;   // a sequence pauses while its reader is this far behind
  std::function<double()> clock = steady_seconds;
};

// The pool's size when the user names none: the trained context, or as much of it as fits in a fair
// share of `available_bytes` (available_memory(), once the weights are loaded).
int default_pool_tokens(int trained_context, size_t page_bytes, size_t available_bytes);

// The prompt leaves no room for an answer.
class ContextOverflow : public InputError {
 public:
  ContextOverflow(int prompt, int context)
      : InputError("the prompt has {} tokens, which leaves no room in the context of {} tokens", prompt,
                   context),
        prompt_tokens(prompt),
        context_tokens(context) {}

  int prompt_tokens;
  int context_tokens;
};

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

// The request that a slot is running, or ran last.
struct SlotTask {
  int64_t id = 0;  // requests are numbered from 0 as they are submitted
  std::shared_ptr<const Request> request;
  Usage usage;
  int prompt_computed = 0;  // tokens so far, not counting cached ones
};

struct SlotStatus {
  bool busy = false;
  std::optional<SlotTask> task;  // absent until the slot is first used
};

// As of the start or the end of the latest step.
struct EngineStatus {
  std::vector<SlotStatus> slots;
  int waiting = 0;  // requests that have no slot
};

class Engine {
 public:
  // Reserves the model's pages. The model and the tokenizer must outlive the engine.
  Engine(Model& model, const Tokenizer& tokenizer, EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Throws InputError (ContextOverflow for too long a prompt) for a request that cannot run.
  RequestHandle submit(Request request);

  EngineStatus status() const;

  // The most tokens that one sequence can have, prompt and answer together.
  int context_tokens() const;

  // Soon fails every unfinished request, and any that is submitted later. The destructor does so too.
  void shut_down();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice
