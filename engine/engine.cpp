#include "engine/engine.h"

#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "engine/channel.h"
#include "engine/errands.h"
#include "engine/grammar/matcher.h"
#include "engine/runner.h"

namespace sluice {
namespace {

constexpr const char* kShuttingDown = "the server is shutting down";

}  // namespace

// The thread that steps the runner, and the queue by which other threads reach it.
class Engine::Loop {
 public:
  Loop(Model& model, const EngineOptions& options) : runner_(model, options), thread_([this] { run(); }) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { stop(); }

  std::shared_ptr<Channel> post(Generation generation, int unread_events, std::shared_ptr<Doorbell> reader) {
    auto channel =
        std::make_shared<Channel>(unread_events, [bell = doorbell_] { bell->ring(); }, std::move(reader));
    const std::scoped_lock lock(mutex_);
    if (stopping_) {
      channel->send(Failed{kShuttingDown});
    } else {
      inbox_.push_back({.generation = std::move(generation), .channel = channel});
      doorbell_->ring();
    }
    return channel;
  }

  EngineStatus status() const {
    const std::scoped_lock lock(mutex_);
    EngineStatus status = runner_.status();
    status.waiting += static_cast<int>(inbox_.size());
    return status;
  }

  Errands& errands() { return errands_; }

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    runner_.interrupt();
    doorbell_->ring();
  }

 private:
  void run() {
    while (empty_inbox()) {
      const bool busy = runner_.step();
      const bool changed = errands_.attend(runner_.scheduler());
      if (!busy && !changed) doorbell_->wait();
    }
    runner_.fail_all(kShuttingDown);
    errands_.close(std::make_exception_ptr(std::runtime_error(kShuttingDown)));
  }

  // Returns whether to go on.
  bool empty_inbox() {
    const std::scoped_lock lock(mutex_);
    for (Job& job : std::exchange(inbox_, {})) runner_.add(std::move(job));
    return !stopping_;
  }

  Runner runner_;
  std::shared_ptr<Doorbell> doorbell_ = std::make_shared<Doorbell>();  // channels may outlive the engine
  mutable std::mutex mutex_;                                           // guards the next two
  std::vector<Job> inbox_;
  bool stopping_ = false;
  Errands errands_{[this] { doorbell_->ring(); }};
  std::jthread thread_;  // last, so that it starts after the rest exists and ends before it goes
};

Engine::Engine(Model& model, const Tokenizer& tokenizer, EngineOptions options)
    : tokenizer_(&tokenizer),
      vocabulary_size_(model.vocabulary_size()),
      options_(std::move(options)),
      matchers_(std::make_unique<MatcherFactory>(tokenizer)) {
  validate(options_);
  loop_ = std::make_unique<Loop>(model, options_);
}

Engine::~Engine() = default;

RequestHandle Engine::submit(Request request, std::shared_ptr<Doorbell> reader) {
  validate(request, vocabulary_size_, context_tokens());
  // A trial, so that this thread indexes the vocabulary and meets most grammars that are too costly.
  if (request.constraint.grammar) matchers_->make(request.constraint, request.preserved_tokens).allowed();
  Generation generation(std::make_shared<const Request>(std::move(request)), *tokenizer_, context_tokens(),
                        matchers_.get());
  return RequestHandle(loop_->post(std::move(generation), options_.unread_events, std::move(reader)));
}

EngineStatus Engine::status() const { return loop_->status(); }

void Engine::run_errand(const std::function<bool(Scheduler&)>& errand,
                        const std::function<void()>& while_waiting) {
  loop_->errands().run(errand, while_waiting);
}

void Engine::shut_down() { loop_->stop(); }

RequestHandle::RequestHandle(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

RequestHandle& RequestHandle::operator=(RequestHandle&& other) noexcept {
  RequestHandle replaced(std::move(other));
  std::swap(channel_, replaced.channel_);
  return *this;
}

RequestHandle::~RequestHandle() { cancel(); }

std::optional<Event> RequestHandle::next(std::chrono::milliseconds timeout) {
  return channel_->receive(timeout);
}

void RequestHandle::cancel() {
  if (channel_) channel_->send(Failed{"the request was cancelled"});
}

}  // namespace sluice
