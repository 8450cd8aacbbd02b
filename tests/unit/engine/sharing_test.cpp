// What is computed, counted in rows, and what is stored, counted in pages.
#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {

TEST_CASE("a finished request's prefix is reused down to the token") {
  const int common = GENERATE(1, 31, 32, 33, 64, 99);
  Rig rig;
  const std::vector<Token> first = prompt_of(100, 1);
  rig.run(request_for(first, 5));
  CHECK(rig.model.rows == 104);
  CHECK(rig.model.outputs == 5);

  const Client& second =
      rig.run(request_for(joined({first.begin(), first.begin() + common}, {kControlToken, 7}), 5));
  CHECK(second.usage().cached == common);
  CHECK(rig.model.rows == 104 + 2 + 4);
  CHECK(rig.run(request_for(first, 5)).usage().cached == 99);  // the fork spoilt nothing
  CHECK(rig.all_correct());
}

TEST_CASE("a conversation's next turn reuses the answer, in the same pages") {
  Rig rig;
  const Client& first = rig.run(request_for(prompt_of(40, 1), 10));
  const Client& second = rig.run(request_for(joined(joined(prompt_of(40, 1), first.tokens), {1, 2, 3}), 5));
  CHECK(second.usage().cached == 49);
  CHECK(rig.model.written_pages.size() == 2);
  CHECK(rig.all_correct());
}

TEST_CASE("a running request's tokens are shared at once") {
  Rig rig;
  const Client& first = rig.submit(request_for(prompt_of(45, 1), 50));
  rig.step();
  const Client& second = rig.submit(request_for(joined(prompt_of(45, 1), {kControlToken}), 1));
  rig.step();
  CHECK(second.usage().cached == 45);
  CHECK_FALSE(first.ended());
  rig.run_until_idle();
  CHECK(rig.all_correct());
}

TEST_CASE("requests that arrive together compute their common prefix once") {
  Rig rig({.pool_tokens = GENERATE(2048, 8192)});
  for (int agent = 0; agent < 4; ++agent) {
    rig.submit(request_for(joined(prompt_of(1500, 9), prompt_of(50 + agent, agent)), 8));
  }
  rig.run_until_idle();
  CHECK(rig.model.rows == 1500 + (50 + 51 + 52 + 53) + 4 * 7);
  CHECK(rig.model.written_pages.size() == 46 + 4 * 3);
  CHECK(rig.all_correct());
}

TEST_CASE("equal tokens are stored once") {
  Rig rig;
  Request request = request_for(prompt_of(100, 1), 50);
  request.cache_prompt = GENERATE(true, false);
  for (int i = 0; i < 3; ++i) rig.submit(request);
  rig.run_until_idle();
  rig.run(request);
  CHECK(rig.runner->status().cached_pages == pages_for(149));
  CHECK(rig.model.rows == (request.cache_prompt ? 149 + 3 * 50 : 4 * 149));
  CHECK(rig.all_correct());
}

TEST_CASE("a cached page is freed once another holds all its tokens and more") {
  Rig rig;
  rig.run(request_for(prompt_of(40, 1), 1));
  Request longer = request_for(prompt_of(50, 1), 1);
  longer.cache_prompt = false;
  rig.run(longer);
  CHECK(rig.runner->status().cached_pages == 2);
}

TEST_CASE("freed pages are used before untouched ones") {
  Rig rig;
  for (int i = 0; i < 20; ++i) rig.run(request_for(prompt_of(50, 1), 5));
  CHECK(rig.model.written_pages == std::set<PageId>{0, 1, 2});
}

TEST_CASE("cache domains share nothing") {
  Rig rig;
  const auto in_domain = [](const char* domain) {
    Request request = request_for(prompt_of(4, 1), 1);
    request.cache_domain = domain;
    return request;
  };
  rig.submit(in_domain("a"));
  rig.submit(in_domain("b"));
  rig.step();
  CHECK(rig.model.rows == 8);  // neither waited for the other, which would betray the common prefix
  CHECK(rig.run(in_domain("")).usage().cached == 0);
  CHECK(rig.run(in_domain("b")).usage().cached == 3);
}

TEST_CASE("the least recently used prefix is evicted first, from its end") {
  Rig rig({.pool_tokens = 8 * kPageTokens});
  const auto cached = [&](int pages, int seed) {
    return rig.run(request_for(prompt_of(pages * kPageTokens, seed), 1)).usage().cached;
  };
  cached(3, 1);
  cached(3, 2);
  cached(3, 1);
  cached(3, 3);
  CHECK(cached(3, 2) == 2 * kPageTokens);
  CHECK(rig.all_correct());
}

TEST_CASE("a cancelled prompt stops mid-step, and what it finished stays cached") {
  Rig rig;
  const Client& first = rig.submit(request_for(prompt_of(1000, 1), 1));
  rig.step();
  rig.step();
  rig.model.during_forward = [&](const auto&) { first.cancel(); };
  rig.run_until_idle();
  CHECK(rig.model.rows == 512);
  CHECK(rig.runner->status().held_pages == 0);

  const Client& retry = rig.run(*first.request);
  CHECK(retry.usage().cached == 512);
  CHECK(retry.tokens == rig.expected(retry));
}

TEST_CASE("a prompt whose step was abandoned can still take pages from another") {
  Rig rig;
  const Client& quitter = rig.submit(request_for(prompt_of(3, 2), 1));
  const Client& survivor = rig.submit(request_for(prompt_of(200, 1), 3));
  rig.model.during_forward = [&](const auto&) { quitter.cancel(); };
  rig.step();
  REQUIRE(rig.model.abandoned_steps == 1);
  rig.run(request_for(prompt_of(100, 1), 1));
  CHECK(survivor.usage().cached > kPageTokens);
  CHECK(rig.model.rows == 202);
  CHECK(survivor.tokens == rig.expected(survivor));
}

TEST_CASE("a request goes on when the one that computes its prefix is cancelled") {
  Rig rig;
  const Client& leader = rig.submit(request_for(prompt_of(600, 1), 1));
  const Client& follower = rig.submit(request_for(prompt_of(700, 1), 3));
  rig.step();
  leader.cancel();
  rig.run_until_idle();
  CHECK(rig.model.rows == 702);
  CHECK(follower.tokens == rig.expected(follower));
}

}  // namespace sluice
