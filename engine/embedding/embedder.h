// Packs the inputs of all waiting requests into batches, and runs them on a thread of its own.
//
// Requests take turns to add an input to a batch, so a short one does not wait for a long one to end.
// Every method may be called from any thread.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/embedding/embedding_model.h"

namespace sluice {

class Embedder {
 public:
  // Enough rows to pay for streaming the weights, in a batch that still ends soon.
  static constexpr size_t kBatchTokens = 512;

  explicit Embedder(std::unique_ptr<EmbeddingModel> model);
  Embedder(const Embedder&) = delete;
  Embedder& operator=(const Embedder&) = delete;
  ~Embedder();

  // Waits for a result for each input. Meanwhile it calls `check` every few hundredths of a second, which
  // cancels the work by throwing. Also throws what the model throws, and std::runtime_error on shutting down.
  std::vector<Embedding> embed(std::vector<EmbeddingInput> inputs, const std::function<void()>& check);

  // Soon fails every unfinished request, and any later one. The destructor does so too.
  void shut_down();

 private:
  struct Job;
  struct Batch;

  void run();
  Batch await_batch();
  void compute(const Batch& batch);

  std::unique_ptr<EmbeddingModel> model_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;                        // guards the queue, and each job's progress
  std::condition_variable arrived_;         // a job, or the order to stop
  std::deque<std::shared_ptr<Job>> queue_;  // the jobs that have inputs not yet in a batch
  std::jthread thread_;                     // last, so that it starts after the rest exists
};

}  // namespace sluice
