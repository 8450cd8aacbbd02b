// How the embedder fills its batches, seen by a model that can be held inside one.
#include "engine/embedding/embedder.h"

#include <future>
#include <semaphore>

#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

constexpr Token kPoison = -1;

// Gives each input's first token. A batch waits until the model is opened, or is abandoned.
class HeldModel final : public EmbeddingModel {
 public:
  std::optional<std::vector<Embedding>> embed(std::span<const EmbeddingInput* const> batch,
                                              const std::function<bool()>& abandon) override {
    std::vector<Embedding> results;
    batches.emplace_back();
    for (const EmbeddingInput* input : batch) {
      if (input->tokens[0] == kPoison) throw std::runtime_error("poisoned");
      batches.back().push_back(input->tokens[0]);
      results.push_back({static_cast<float>(input->tokens[0])});
    }
    entered.release();
    for (; !open; std::this_thread::yield()) {
      if (abandon()) return std::nullopt;
    }
    return results;
  }

  std::vector<std::vector<Token>> batches;
  std::counting_semaphore<> entered{0};
  std::atomic<bool> open = false;
};

// Inputs named `first`, `first + 1` and so on, of which four fill a batch.
std::vector<EmbeddingInput> quarters(Token first, int count) {
  std::vector<EmbeddingInput> inputs(count);
  for (EmbeddingInput& input : inputs) input.tokens.assign(Embedder::kBatchTokens / 4, first++);
  return inputs;
}

void never() {}

struct HeldEmbedder {
  HeldModel* model = new HeldModel;
  Embedder embedder{std::unique_ptr<EmbeddingModel>(model)};

  auto submit(std::vector<EmbeddingInput> inputs, std::function<void()> check = never) {
    return std::async(std::launch::async, &Embedder::embed, &embedder, std::move(inputs), std::move(check));
  }
};

}  // namespace

TEST_CASE_METHOD(HeldEmbedder, "a short request shares the next batch with a long one") {
  auto long_request = submit(quarters(0, 9));
  model->entered.acquire();
  auto short_request = submit(quarters(100, 2), [&] {
    model->open = true;  // it is asked only once it is queued
  });
  CHECK(short_request.get() == std::vector<Embedding>{{100}, {101}});
  CHECK(long_request.get() == std::vector<Embedding>{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}});
  CHECK(model->batches == std::vector<std::vector<Token>>{{0, 1, 2, 3}, {4, 100, 5, 101}, {6, 7, 8}});
}

TEST_CASE_METHOD(HeldEmbedder, "cancelling abandons the batch in progress and drops the rest") {
  const auto hang_up = [&] {
    if (model->entered.try_acquire()) throw std::runtime_error("gone");
  };
  CHECK_THROWS_WITH(embedder.embed(quarters(0, 40), hang_up), "gone");
  auto next = submit(quarters(100, 1));
  model->entered.acquire();
  model->open = true;
  CHECK(next.get() == std::vector<Embedding>{{100}});
  CHECK(model->batches == std::vector<std::vector<Token>>{{0, 1, 2, 3}, {100}});
}

TEST_CASE_METHOD(HeldEmbedder, "a model's failure ends only the requests in its batch") {
  model->open = true;
  CHECK_THROWS_WITH(embedder.embed(quarters(kPoison, 9), never), "poisoned");
  CHECK(embedder.embed(quarters(100, 1), never) == std::vector<Embedding>{{100}});
  CHECK(model->batches.size() == 2);
}

TEST_CASE_METHOD(HeldEmbedder, "shutting down fails the request in progress") {
  auto request = submit(quarters(0, 1));
  model->entered.acquire();
  embedder.shut_down();
  CHECK_THROWS_WITH(request.get(), "the server is shutting down");
}

}  // namespace sluice::testing
