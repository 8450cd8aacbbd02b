#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "engine/sampling/candidates.h"
#include "engine/sampling/log_softmax.h"
#include "engine/sampling/sampler.h"
#include "tests/unit/engine/fake_model.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

using Tokens = std::set<Token>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::vector<float> logits_of(std::vector<float> probabilities) {
  for (float& value : probabilities) value = std::log(value) + 3;
  return probabilities;
}

Tokens tokens_of(std::span<const Candidate> candidates) {
  Tokens tokens;
  for (const Candidate& candidate : candidates) tokens.insert(candidate.token);
  return tokens;
}

std::optional<Token> sample(const SamplingParameters& parameters, std::vector<float> logits,
                            const std::vector<Token>& history = {}) {
  return Sampler(parameters, byte_tokenizer()).sample(logits, history);
}

// Every token that turns up under many seeds.
Tokens reachable(SamplingParameters parameters, const std::vector<float>& logits) {
  Tokens tokens;
  for (int seed = 0; seed < 300; ++seed) {
    parameters.seed = seed;
    tokens.insert(sample(parameters, logits).value());
  }
  return tokens;
}

// Top-k, top-p and min-p as they are defined: on a sorted list.
Tokens survivors_by_sorting(const std::vector<float>& logits, const SamplingParameters& parameters) {
  std::vector<Token> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Token token) { return logits[token]; });
  if (parameters.top_k > 0) order.resize(std::min<size_t>(order.size(), parameters.top_k));
  const auto weight = [&](size_t rank) { return double{std::exp(logits[order[rank]] - logits[order[0]])}; };
  double total = 0;
  for (size_t rank = 0; rank < order.size(); ++rank) total += weight(rank);

  Tokens kept;
  double mass = 0;
  for (size_t rank = 0; rank < order.size(); mass += weight(rank++)) {
    const bool passes = mass < parameters.top_p * total && weight(rank) >= parameters.min_p;
    if (passes || std::ssize(kept) < std::max(1, parameters.min_keep)) kept.insert(order[rank]);
  }
  return kept;
}

}  // namespace

TEST_CASE("penalties follow the contract's arithmetic over the window") {
  std::vector<float> logits{3, -1, 2, 5};
  const SamplingParameters parameters{
      .repeat_last_n = 3, .repeat_penalty = 2, .frequency_penalty = 0.25F, .presence_penalty = 1};
  Sampler(parameters, byte_tokenizer()).sample(logits, std::vector<Token>{3, 0, 1, 0});
  CHECK(logits == std::vector<float>{0, -3.25F, 2, 5});
  CHECK(sample({.repeat_last_n = 0, .presence_penalty = 9, .temperature = 0}, {1, 2}, {1}) == 1);
}

TEST_CASE("a bias applies before the penalties, and can ban") {
  CHECK(sample({.logit_bias = {{1, 3}}, .repeat_penalty = 2, .temperature = 0}, {3, 2}, {1}) == 0);
  CHECK(sample({.logit_bias = {{1, 3}}, .temperature = 0}, {3, 2}) == 1);
  CHECK(reachable({.logit_bias = {{1, -kInfinity}}}, {1, 9, 1}) == Tokens{0, 2});
  std::vector<float> logits{1, 1};
  logits.resize(kVocabulary, -9);
  CHECK(reachable({.logit_bias = {{kEndToken, 100}}, .ignore_eos = true}, logits) == Tokens{0, 1});
}

TEST_CASE("samplers cut in order, each on what the last one left") {
  const std::vector<float> logits = logits_of({0.1F, 0.4F, 0.2F, 0.3F});
  CHECK(reachable({.top_k = 0, .top_p = 1, .min_p = 0}, logits) == Tokens{0, 1, 2, 3});
  CHECK(reachable({.top_k = 2}, logits) == Tokens{1, 3});
  CHECK(reachable({.top_p = 0.75F}, logits) == Tokens{1, 2, 3});
  CHECK(reachable({.top_k = 3, .top_p = 0.75F}, logits) == Tokens{1, 3});  // 0.7 of 0.9 is enough
  CHECK(reachable({.min_p = 0.6F, .temperature = 100}, logits) == Tokens{1, 3});
  CHECK(reachable({.top_p = 0, .min_p = 2}, logits) == Tokens{1});
  CHECK(reachable({.top_p = 0, .min_p = 2, .min_keep = 3}, logits) == Tokens{1, 2, 3});
}

TEST_CASE("ties go to the lower id") {
  const std::vector<float> flat(1000, 1);
  CHECK(reachable({.temperature = 0}, flat) == Tokens{0});
  CHECK(reachable({.top_k = 3, .top_p = 1}, flat) == Tokens{0, 1, 2});
}

TEST_CASE("selecting without sorting keeps what sorting would") {
  std::mt19937 random(1);
  const auto fraction = [&] { return static_cast<float>(random() % 997) / 997; };
  for (int round = 0; round < 400; ++round) {
    std::vector<float> logits(1 + random() % 400);
    const float spread = 20 * fraction();
    for (float& logit : logits) logit = std::round(8 * spread * fraction()) / 8;  // with ties
    if (round % 10 == 0) std::ranges::sort(logits);
    const SamplingParameters parameters{.top_k = round % 2 * static_cast<int>(random() % 100),
                                        .top_p = fraction(),
                                        .min_p = round % 3 == 0 ? fraction() : 0,
                                        .min_keep = static_cast<int>(random() % 4)};
    Candidates candidates = select_top_k(logits, parameters.top_k);
    keep_top_p(candidates, parameters.top_p, parameters.min_keep);
    keep_min_p(candidates, parameters.min_p, parameters.min_keep);
    CAPTURE(round);
    REQUIRE(tokens_of(candidates) == survivors_by_sorting(logits, parameters));
  }
}

TEST_CASE("draws follow the softmax, whether the seed, the choice or the position varies") {
  const int varied = GENERATE(0, 1, 2);
  constexpr int kDraws = 10'000;
  const std::vector<double> expected{1.0 / 55, 4.0 / 55, 9.0 / 55, 16.0 / 55, 25.0 / 55};  // the squares
  std::vector<int> counts(5);
  std::vector<Token> history;
  for (int i = 0; i < kDraws; ++i) {
    if (varied == 2) history.push_back(0);
    const SamplingParameters parameters{.top_p = 1,
                                        .min_p = 0,
                                        .temperature = 0.5F,
                                        .seed = varied == 0 ? i : 7,
                                        .choice = varied == 1 ? i : 0};
    ++counts[sample(parameters, logits_of({1, 2, 3, 4, 5}), history).value()];
  }
  double chi_square = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    chi_square += std::pow(counts[i] - kDraws * expected[i], 2) / (kDraws * expected[i]);
  }
  CHECK(chi_square < 18.47);  // passed by 99.9% of samples, with 4 degrees of freedom
}

TEST_CASE("without a seed, draws differ") {
  Tokens tokens;
  for (int i = 0; i < 20; ++i) tokens.insert(sample({}, std::vector<float>(40, 0)).value());
  CHECK(tokens.size() > 1);
}

TEST_CASE("logits and parameters that are not finite give a valid token, or none") {
  const int top_k = GENERATE(0, 2);
  CHECK(reachable({.top_k = top_k}, {kNan, 1, -kInfinity, 1, kNan}) == Tokens{1, 3});
  CHECK(reachable({.top_k = top_k}, {1, kInfinity, kNan}) == Tokens{1});
  CHECK(sample({.top_k = top_k}, std::vector<float>(100, kNan)) == std::nullopt);
  for (const float odd : {kNan, kInfinity, -kInfinity, 1e-44F}) {
    CHECK(reachable({.top_k = top_k, .top_p = odd, .min_p = odd, .temperature = odd},
                    {kNan, 3e38F, -3e38F}) == Tokens{1});
  }
}

TEST_CASE("logprobs are the log of the softmax, and always finite") {
  std::vector<float> logits = logits_of({0.25F, 0.5F, 0, 0.25F});
  logits.push_back(kNan);
  const LogSoftmax distribution(logits);
  CHECK(std::abs(distribution.logprob(1) + 0.693147) < 1e-6);
  CHECK(std::abs(distribution.logprob(3) + 1.386294) < 1e-6);
  CHECK(distribution.logprob(2) == std::numeric_limits<float>::lowest());
  CHECK(distribution.logprob(4) == std::numeric_limits<float>::lowest());
  CHECK(distribution.top(0).empty());
  CHECK(distribution.top(2) == std::vector<Token>{1, 0});
  CHECK(distribution.top(std::numeric_limits<int>::max()) == std::vector<Token>{1, 0, 3, 2, 4});
}

}  // namespace sluice
