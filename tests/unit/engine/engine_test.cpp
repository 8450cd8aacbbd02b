// The engine with its thread, as a server uses it.
#include "engine/engine.h"

#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <thread>

#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

Answer read_all(RequestHandle& handle) {
  Answer answer;
  while (!answer.ended()) answer.add(handle.next(30s).value());
  return answer;
}

template <typename Condition>
bool eventually(const Condition& condition) {
  for (int i = 0; i < 30'000 && !condition(); ++i) std::this_thread::sleep_for(1ms);
  return condition();
}

// Its first step lasts until it is abandoned.
struct StuckModel : FakeModel {
  StuckModel() {
    during_forward = [this](const std::function<bool()>& abandon) {
      if (!stuck.exchange(true)) eventually(abandon);
    };
  }

  std::atomic<bool> stuck = false;
};

}  // namespace

TEST_CASE("clients on many threads each get the answer they would get alone") {
  FakeModel model;
  Engine engine(model, byte_tokenizer(), {.pool_tokens = 512, .slots = 4, .unread_events = 2});
  const auto client = [&](int id) {
    int correct = 0;
    for (int turn = 0; turn < 10; ++turn) {
      const Request request = request_for(joined(prompt_of(70, turn % 3), prompt_of(10 * turn, id)), 30);
      RequestHandle handle = engine.submit(request);
      handle = engine.submit(request);  // drops the first, at whatever stage it has reached
      const bool answered = read_all(handle).tokens == answer_alone(request, engine.context_tokens());
      if (answered && engine.status().slots.size() == 4) ++correct;
    }
    return correct;
  };
  std::array<std::future<int>, 8> clients;
  for (int id = 0; auto& result : clients) result = std::async(std::launch::async, client, id++);
  for (auto& result : clients) CHECK(result.get() == 10);
  CHECK(eventually([&] { return engine.status().held_pages == 0; }));
}

TEST_CASE("a request that cannot run is refused with the cause") {
  FakeModel model;
  Engine engine(model, byte_tokenizer(), {.pool_tokens = 1024, .trained_context = 512});
  const auto refusal = [&](const Request& request) -> std::string {
    try {
      engine.submit(request);
      return "accepted";
    } catch (const ContextOverflow& error) {
      return fmt::format("{} in {}", error.prompt_tokens, error.context_tokens);
    } catch (const InputError& error) {
      return error.what();
    }
  };
  CHECK(refusal({.prompt = prompt_of(511, 1)}) == "accepted");
  CHECK(refusal({.prompt = prompt_of(512, 1)}) == "512 in 512");
  CHECK(refusal({.prompt = prompt_of(600, 1)}) == "600 in 512");
  CHECK(refusal({}) == "the prompt is empty");
  CHECK(refusal({.prompt = {1, 260}}) == "the prompt has token 260, but the model's ids run from 0 to 259");
  CHECK(refusal({.prompt = {-1}}).starts_with("the prompt has token -1"));
  CHECK(
      refusal({.prompt = {1}, .sampling = {.logit_bias = {{-5, 1}}}}).starts_with("logit_bias has token -5"));
  CHECK(refusal({.prompt = {1}, .sampling = {.logit_bias = {{5, NAN}}}}).ends_with("is not a number"));
  CHECK(refusal({.prompt = {1}, .sampling = {.repeat_last_n = -1}}).starts_with("repeat_last_n"));
  CHECK(refusal({.prompt = {1}, .sampling = {.repeat_penalty = 0}}).starts_with("repeat_penalty"));
  CHECK(refusal({.prompt = {1}, .stop = {"\xE8"}}) == "a stop string is not valid UTF-8");
  CHECK(refusal({.prompt = {1}, .stop = {std::string(300'000, 'a')}})
            .starts_with("the stop strings have over"));
  CHECK(refusal({.prompt = {1}, .logprobs = -1}).starts_with("the number of logprobs"));
  CHECK(refusal({.prompt = {1}, .slot = -1}).starts_with("the slot"));
  CHECK_THROWS_AS(Engine(model, byte_tokenizer(), {.slots = 0}), InputError);
}

TEST_CASE("status and cancellation do not wait for a step") {
  StuckModel model;
  Engine engine(model, byte_tokenizer(), {.slots = 1});
  std::optional<RequestHandle> running = engine.submit(request_for(prompt_of(100, 1), 1));
  REQUIRE(eventually([&] { return model.stuck.load(); }));
  RequestHandle queued = engine.submit(request_for(prompt_of(100, 2), 1));
  RequestHandle survivor = engine.submit(request_for(prompt_of(10, 3), 1));
  CHECK(engine.status().slots[0].busy);
  CHECK(engine.status().waiting == 2);
  CHECK_FALSE(running->next(1ms));

  queued.cancel();
  CHECK(read_all(queued).failed);
  running.reset();
  CHECK(read_all(survivor).finished);
  CHECK_FALSE(engine.status().slots[0].busy);
  CHECK(model.rows == 10);
}

TEST_CASE("shutting down cuts a step short and fails every request, whose handles stay safe") {
  StuckModel model;
  std::vector<RequestHandle> handles;
  {
    Engine engine(model, byte_tokenizer(), {.slots = 1});
    for (int i = 0; i < 2; ++i) handles.push_back(engine.submit(request_for(prompt_of(100, i), 1)));
    REQUIRE(eventually([&] { return model.stuck.load(); }));
    if (GENERATE(true, false)) {
      engine.shut_down();
      handles.push_back(engine.submit(request_for({1}, 1)));
    }
  }
  CHECK(model.rows == 0);
  for (RequestHandle& handle : handles)
    CHECK(read_all(handle).failed->message == "the server is shutting down");
}

TEST_CASE("the default pool is the trained context, or what fits in half the free memory") {
  constexpr size_t kMebibyte = 1 << 20;
  CHECK(default_pool_tokens(8192, 6 * kMebibyte, 16'000 * kMebibyte) == 8192);
  CHECK(default_pool_tokens(8192, 6 * kMebibyte, 1200 * kMebibyte) == 100 * kPageTokens);
  CHECK(default_pool_tokens(8192, 6 * kMebibyte, 0) == kPageTokens);
}

}  // namespace sluice
