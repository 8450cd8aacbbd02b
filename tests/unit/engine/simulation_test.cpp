// Random traffic on a small pool: whatever happens around a request, it gets what it would get alone.
#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

class Traffic {
 public:
  explicit Traffic(int seed)
      : random_(seed),
        rig({.pool_tokens = between(40, 500),
             .slots = between(1, 8),
             .batch_rows = between(1, 100),
             .unread_events = between(1, 20)}) {
    rig.model.during_forward = [this](const auto&) {
      if (one_in(25)) recent_client().cancel();
    };
    rig.submit(new_request());
  }

  void tick() {
    while (one_in(7)) rig.submit(new_request());
    if (one_in(50)) recent_client().cancel();
    if (one_in(10)) recent_client().reading = one_in(2);
    rig.step();
  }

  void drain() {
    rig.model.during_forward = nullptr;
    for (Client& client : rig.clients) client.reading = true;
    rig.run_until_idle();
  }

 private:
  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }

  Client& recent_client() {
    const int count = static_cast<int>(rig.clients.size());
    return rig.clients[between(std::max(0, count - 8), count - 1)];
  }

  // Mostly a repeat, a fork or a continuation of a recent one, with few seeds so that answers repeat too.
  Request new_request() {
    std::vector<Token> prompt;
    if (!rig.clients.empty() && !one_in(5)) {
      const Client& earlier = recent_client();
      prompt = one_in(2) ? earlier.request->prompt : joined(earlier.request->prompt, earlier.tokens);
      std::erase(prompt, kEndToken);
      if (one_in(2)) prompt.resize(between(0, static_cast<int>(prompt.size())));
    }
    for (int i = one_in(3) ? 0 : between(1, 90); i > 0 || prompt.empty(); --i)
      prompt.push_back(between(0, 1));
    prompt.resize(std::min<size_t>(prompt.size(), rig.options.context_tokens() - 1));

    Request request = request_for(prompt, between(1, 50));
    request.sampling = {.repeat_penalty = 1.2F, .top_k = 4, .seed = between(0, 1)};
    request.cache_prompt = !one_in(8);
    if (one_in(8)) request.cache_domain = "other";
    if (one_in(8)) request.slot = between(0, 9);
    return request;
  }

  std::mt19937 random_;

 public:
  Rig rig;
};

}  // namespace

TEST_CASE("under any traffic each request ends, with the tokens it gets alone, and no page is lost") {
  const int seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Traffic traffic(seed);
  for (int i = 0; i < 300; ++i) traffic.tick();
  traffic.drain();

  Rig& rig = traffic.rig;
  for (const Client& client : rig.clients) {
    REQUIRE(client.ended());
    std::vector<Token> expected = rig.expected(client);
    if (client.failed) {
      REQUIRE(client.failed->message == "cancelled");
      expected.resize(client.tokens.size());
    } else {
      REQUIRE(client.usage().cached < (client.request->cache_prompt ? client.usage().prompt : 1));
    }
    REQUIRE(client.tokens == expected);
  }
  REQUIRE(rig.runner->status().held_pages == 0);
  REQUIRE(rig.run(request_for(prompt_of(rig.options.pool_tokens - 1, 99), 1)).finished);
}

TEST_CASE("with room to spare, prompts that arrive together cost one row for each distinct prefix") {
  std::mt19937 random(GENERATE(range(0, 30)));
  Rig rig({.pool_tokens = 8192, .batch_rows = 1 + static_cast<int>(random() % 100)});
  std::set<std::vector<Token>> prefixes;
  std::vector<Token> prompt;
  for (Token last = 2; last < 14; ++last) {
    prompt.resize(random() % (prompt.size() + 1));
    for (size_t i = random() % 100; i > 0; --i) prompt.push_back(static_cast<Token>(random() % 2));
    const Client& client = rig.submit(request_for(joined(prompt, {last}), 1));
    const std::vector<Token>& tokens = client.request->prompt;
    for (auto end = tokens.end(); end != tokens.begin(); --end) prefixes.emplace(tokens.begin(), end);
  }
  rig.run_until_idle();
  CHECK(rig.model.rows == std::ssize(prefixes));
  CHECK(rig.all_correct());
}

}  // namespace sluice
