// Takes requests through the model a step at a time: plan, run, commit. It has no thread of its own,
// and only status() and interrupt() may be called from another than the one that steps it.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/channel.h"
#include "engine/generation/generation.h"
#include "engine/model/model.h"
#include "engine/options.h"
#include "engine/scheduling/scheduler.h"
#include "engine/status.h"

namespace sluice {

// A request on its way through the engine.
struct Job {
  Generation generation;
  std::shared_ptr<Channel> channel;
  Usage usage{};
  std::optional<double> started_at{};  // when it first had a slot
  bool has_new_line = false;
};

class Runner {
 public:
  Runner(Model& model, const EngineOptions& options);

  void add(Job job);

  // Returns false if there is nothing to do until a job is added or a channel changes. If the model
  // throws, the running jobs fail and the rest go on.
  bool step();

  // Cuts short the step in progress, and all later ones.
  void interrupt() { interrupted_ = true; }
  void fail_all(const std::string& message);

  EngineStatus status() const;
  Scheduler& scheduler() { return scheduler_; }

 private:
  void heed_readers();
  std::optional<std::span<float>> run(const Plan& plan);
  bool should_abandon(const Plan& plan) const;
  void commit(const Plan& plan, std::span<float> logits, double seconds);
  void report_on_prompt(SequenceId id, size_t computed, std::span<const float> logits);
  void advance(SequenceId id, std::span<float> logits);
  void restart(SequenceId id, std::vector<Token> tokens);
  void end(SequenceId id, Event last);
  void note_progress(const Sequence& sequence);
  void publish();

  Model* model_;
  std::function<double()> clock_;
  Scheduler scheduler_;
  std::map<SequenceId, Job> jobs_;
  SequenceId next_id_ = 0;
  std::atomic<bool> interrupted_ = false;

  // What the outside world has yet to hear.
  std::vector<SlotStatus> slots_;
  std::vector<std::pair<std::shared_ptr<Channel>, Event>> outbox_;

  mutable std::mutex status_mutex_;
  EngineStatus status_;
};

}  // namespace sluice
