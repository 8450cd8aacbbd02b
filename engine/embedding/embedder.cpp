#include "engine/embedding/embedder.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <stdexcept>

namespace sluice {
namespace {

constexpr std::chrono::milliseconds kCancelCheckInterval{25};

}  // namespace

struct Embedder::Job {
  std::vector<EmbeddingInput> inputs;
  size_t taken = 0;  // inputs that have gone into a batch, which they do in order
  std::vector<Embedding> results;
  std::exception_ptr failure;
  std::condition_variable ended;
  std::atomic<bool> unwanted = false;

  bool over() const { return failure || results.size() == inputs.size(); }
};

struct Embedder::Batch {
  std::vector<const EmbeddingInput*> inputs;
  std::vector<std::shared_ptr<Job>> jobs;  // of each input
};

Embedder::Embedder(std::unique_ptr<EmbeddingModel> model)
    : model_(std::move(model)), thread_([this] { run(); }) {}

Embedder::~Embedder() { shut_down(); }

void Embedder::shut_down() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  arrived_.notify_one();
}

std::vector<Embedding> Embedder::embed(std::vector<EmbeddingInput> inputs,
                                       const std::function<void()>& check) {
  const auto job = std::make_shared<Job>();
  job->inputs = std::move(inputs);
  std::unique_lock lock(mutex_);
  if (!job->over()) queue_.push_back(job);
  arrived_.notify_one();
  while (!job->ended.wait_for(lock, kCancelCheckInterval, [&] { return job->over(); })) {
    lock.unlock();
    if (stopping_) throw std::runtime_error("the server is shutting down");
    try {
      check();
    } catch (...) {
      job->unwanted = true;
      throw;
    }
    lock.lock();
  }
  if (job->failure) std::rethrow_exception(job->failure);
  return std::move(job->results);
}

void Embedder::run() {
  while (!stopping_) {
    if (const Batch batch = await_batch(); !batch.inputs.empty()) compute(batch);
  }
}

// An input that is longer than a batch makes one alone.
Embedder::Batch Embedder::await_batch() {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
  std::erase_if(queue_, [](const auto& job) { return job->unwanted || job->failure; });
  Batch batch;
  for (size_t tokens = 0; !queue_.empty(); queue_.pop_front()) {
    const std::shared_ptr<Job> job = queue_.front();
    const EmbeddingInput& input = job->inputs[job->taken];
    tokens += input.tokens.size();
    if (tokens > kBatchTokens && !batch.inputs.empty()) break;
    batch.inputs.push_back(&input);
    batch.jobs.push_back(job);
    if (++job->taken < job->inputs.size()) queue_.push_back(job);
  }
  return batch;
}

void Embedder::compute(const Batch& batch) {
  const auto abandon = [&] {
    return stopping_ || std::ranges::all_of(batch.jobs, [](const auto& job) { return job->unwanted.load(); });
  };
  std::optional<std::vector<Embedding>> results;
  std::exception_ptr failure;
  try {
    results = model_->embed(batch.inputs, abandon);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }

  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < batch.jobs.size(); ++i) {
    Job& job = *batch.jobs[i];
    if (results) job.results.push_back(std::move((*results)[i]));
    job.failure = failure;
    if (job.over()) job.ended.notify_one();
  }
}

}  // namespace sluice
