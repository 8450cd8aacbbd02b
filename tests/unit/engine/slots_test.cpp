// Saving and restoring slots while the engine is busy. The routes and the file are tested in tests/api/.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>

#include "engine/slots/slot_store.h"
#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

// An engine whose store moves two pages at a time.
struct Host {
  explicit Host(int pool_tokens, const std::shared_future<void>& fingerprinted = {})
      : engine(model, byte_tokenizer(), {.pool_tokens = pool_tokens, .slots = 4, .unread_events = 1 << 20}),
        fingerprinter([fingerprinted](const std::stop_token&) {
          if (fingerprinted.valid()) fingerprinted.wait();
          return Fingerprints();
        }),
        store(engine, model, fingerprinter, {.folder = folder, .errand_bytes = 2 * model.page_bytes()}) {}
  ~Host() { std::filesystem::remove_all(folder); }

  Answer ask(Request request, int slot) {
    request.slot = slot;
    RequestHandle handle = engine.submit(std::move(request));
    Answer answer;
    while (!answer.ended()) answer.add(handle.next(std::chrono::seconds(30)).value());
    return answer;
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() / fmt::format("slots-{}", getpid());
  FakeModel model;
  Engine engine;
  Fingerprinter fingerprinter;
  SlotStore store;
};

}  // namespace

TEST_CASE("a slot of any length comes back from its file without being computed") {
  Host host(1024);
  for (const int length : {2, 31, 32, 33, 64, 65, 128, 150}) {
    CAPTURE(length);
    const std::vector<Token> prompt = prompt_of(length, length);
    host.ask(request_for(prompt, 1), 0);
    CHECK(host.store.save({}, "a").tokens == prompt.size());
    CHECK(host.store.erase({}) == prompt.size());
    CHECK(host.ask(request_for(prompt, 1), 0).finished->usage.cached == 0);
    host.store.erase({});

    const int rows = host.model.rows;
    CHECK(host.store.restore({.slot = 1}, "a").tokens == prompt.size());
    CHECK(host.model.rows == rows);
    const Request longer = request_for(joined(prompt, {7}), 5);
    const Answer answer = host.ask(longer, 2);
    CHECK(answer.finished->usage.cached == length);
    CHECK(answer.tokens == answer_alone(longer, 1024));
  }
}

TEST_CASE("a slot that lost pages before it was saved is whole once restored") {
  Host host(256);
  const std::vector<Token> prompt = prompt_of(200, 1);
  host.ask(request_for(prompt, 1), 0);
  host.ask(request_for(prompt_of(150, 2), 1), 1);  // leaves it three pages
  host.store.save({}, "a");
  host.ask(request_for(prompt_of(250, 3), 1), 1);
  const int rows = host.model.rows;
  host.store.restore({}, "a");
  CHECK(host.model.rows - rows == 200 - 3 * kPageTokens);
  CHECK(host.ask(request_for(joined(prompt, {7}), 1), 0).finished->usage.cached == 200);
}

TEST_CASE("requests are answered while a save is held up") {
  std::promise<void> fingerprinted;
  Host host(256, fingerprinted.get_future());
  host.ask(request_for(prompt_of(50, 1), 1), 0);
  auto saved = std::async(std::launch::async, [&] { return host.store.save({}, "a"); });
  CHECK(host.ask(request_for(prompt_of(50, 2), 9), 1).finished);
  CHECK(saved.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  fingerprinted.set_value();
  CHECK(saved.get().tokens == 50);
}

TEST_CASE("a stream takes a step between every few pages of a restore") {
  Host host(1 << 20);
  host.ask(request_for(prompt_of(20 * kPageTokens, 1), 1), 0);
  host.store.save({}, "a");
  host.store.erase({});
  std::vector<int> pages_by_step{0};
  host.engine.run_errand(
      [&](Scheduler&) {
        host.model.during_forward = [&](const auto&) { pages_by_step.push_back(0); };
        host.model.during_copy = [&] { ++pages_by_step.back(); };
        return true;
      },
      [] {});
  RequestHandle stream = host.engine.submit(request_for({2}, 1 << 19));
  auto restored = std::async(std::launch::async, [&] { return host.store.restore({.slot = 1}, "a"); });
  while (restored.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    stream.next(std::chrono::milliseconds(1));
  stream.cancel();
  host.store.erase({});  // waits for the stream's slot
  CHECK(std::ranges::count(pages_by_step, 2) == 10);
}

TEST_CASE("answers stay right through saves, restores and erases in a crowded pool") {
  Host host(384);
  std::atomic<int> wrong = 0;
  const auto client = [&](int id) {
    std::mt19937 random(id);
    const SlotCall call{.slot = id};
    const std::string name = std::to_string(id);
    host.store.save(call, name);
    for (int turn = 0; turn < 40; ++turn) {
      const auto own = prompt_of(1 + static_cast<int>(random() % 120), id);
      const Request request = request_for(joined(prompt_of(70, turn % 2), own), 10);
      if (host.ask(request, id).tokens != answer_alone(request, 384)) ++wrong;
      if (random() % 3 == 0) host.store.save(call, name);
      if (random() % 3 == 0) host.store.erase(call);
      if (random() % 2 == 0) host.store.restore(call, name);
    }
  };
  std::array<std::future<void>, 4> clients;
  for (int id = 0; auto& result : clients) result = std::async(std::launch::async, client, id++);
  for (auto& result : clients) result.get();
  CHECK(wrong == 0);
}

TEST_CASE("a caller that gives up, or an engine that stops, ends the wait for a busy slot") {
  Host host(1 << 20);
  host.model.during_forward = [](const auto&) { usleep(1000); };
  RequestHandle stream = host.engine.submit(request_for({2}, 1 << 19));
  REQUIRE(stream.next(std::chrono::seconds(30)));
  const auto give_up = [] { throw std::runtime_error("gave up"); };
  CHECK_THROWS_WITH(host.store.erase({.while_waiting = give_up}), "gave up");
  CHECK(host.store.erase({.cache_domain = "another"}) == 0);
  CHECK_THROWS_WITH(host.store.erase({.while_waiting = [&] { host.engine.shut_down(); }}),
                    "the server is shutting down");
}

}  // namespace sluice
