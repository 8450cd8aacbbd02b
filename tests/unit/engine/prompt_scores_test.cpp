#include <algorithm>
#include <vector>

#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

Request scored(int length, int seed) {
  Request request = request_for(prompt_of(length, seed), 40);
  request.logprobs = 100;
  request.score_prompt = true;
  return request;
}

std::vector<float> scores_of(const Client& client) {
  std::vector<float> scores;
  for (const Delta& delta : client.deltas) {
    for (const Logprobs& position : delta.prompt_logprobs) scores.push_back(position.chosen.logprob);
  }
  return scores;
}

Request shifting(int seed) {
  Request request = request_for(prompt_of(40, seed), 400);
  request.sampling.mirostat.version = 2;
  request.shift = {.enabled = true, .keep = 35};
  return request;
}

}  // namespace

TEST_CASE("scoring takes few rows of logits a step, and holds up no other prompt") {
  Rig rig;
  rig.submit(scored(300, 1));
  rig.submit(scored(300, 2));
  const Client& plain = rig.submit(request_for(prompt_of(400, 3), 1));
  int most = 0;
  for (int before = 0; rig.step(); before = rig.model.outputs) {
    most = std::max(most, rig.model.outputs - before);
    if (!plain.ended()) REQUIRE(rig.model.outputs < 300);
  }
  CHECK(most <= 64 + 2);
  CHECK(rig.all_correct());
}

TEST_CASE("each token of a prompt is scored once, through pauses and evictions") {
  Rig rig({.pool_tokens = 320, .batch_rows = 24, .unread_events = 4});
  for (int seed = 0; seed < 4; ++seed) rig.submit(scored(150, seed)).reading = false;
  rig.run_until_idle();
  for (Client& client : rig.clients) client.reading = true;
  rig.run_until_idle();
  CHECK(rig.all_correct());
  for (const Client& client : rig.clients) {
    CHECK(scores_of(client).size() == 149);
    CHECK(scores_of(client) == scores_of(Rig().run(*client.request)));
  }
}

TEST_CASE("sequences that shift and compete for pages answer as they do alone") {
  Rig rig({.pool_tokens = 160, .trained_context = 100});
  for (int seed = 0; seed < 4; ++seed) rig.submit(shifting(seed));
  rig.run_until_idle();
  for (const Client& client : rig.clients) {
    CHECK(client.tokens.size() == 400);
    CHECK(client.tokens == Rig({.trained_context = 100}).run(*client.request).tokens);
  }
}

}  // namespace sluice
