#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "engine/sampling/candidates.h"

namespace sluice {
namespace {

void apply_bias(std::span<float> logits, std::span<const LogitBias> biases) {
  for (const auto& [token, bias] : biases) {
    if (token < std::ssize(logits)) logits[token] += bias;  // a tokenizer may have more tokens than logits
  }
}

void apply_penalties(std::span<float> logits, std::span<const Token> history,
                     const SamplingParameters& parameters) {
  const float repeat = parameters.repeat_penalty;
  if (repeat == 1 && parameters.frequency_penalty == 0 && parameters.presence_penalty == 0) return;
  const auto window = history.last(std::min<size_t>(parameters.repeat_last_n, history.size()));
  std::vector<Token> seen(window.begin(), window.end());
  std::ranges::sort(seen);
  for (auto first = seen.begin(); first != seen.end();) {
    const auto last = std::upper_bound(first, seen.end(), *first);
    float& logit = logits[*first];
    logit = logit > 0 ? logit / repeat : logit * repeat;
    logit -= static_cast<float>(last - first) * parameters.frequency_penalty + parameters.presence_penalty;
    first = last;
  }
}

// Folds a value into a hash, with SplitMix64's step and finaliser.
uint64_t mix(uint64_t hash, uint64_t value) {
  hash += (value + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
  return hash ^ (hash >> 31);
}

double gumbel_noise(uint64_t hash) {
  const double uniform = (static_cast<double>(hash >> 12) + 0.5) * 0x1p-52;  // never 0 or 1
  return -std::log(-std::log(uniform));
}

// The largest of the logits plus Gumbel noise is distributed as their softmax.
Token draw(const Candidates& candidates, uint64_t hash) {
  Token winner = 0;
  double best = -std::numeric_limits<double>::infinity();
  for (const auto& [token, logit] : candidates) {
    const double score = logit + gumbel_noise(mix(hash, token));
    if (score > best || (score == best && token < winner)) {
      winner = token;
      best = score;
    }
  }
  return winner;
}

uint64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

Sampler::Sampler(SamplingParameters parameters, std::span<const Token> end_tokens)
    : parameters_(std::move(parameters)), seed_(parameters_.seed ? *parameters_.seed : random_seed()) {
  if (!parameters_.ignore_eos) return;
  for (const Token token : end_tokens) {
    parameters_.logit_bias.push_back({.token = token, .bias = -std::numeric_limits<float>::infinity()});
  }
}

std::optional<Token> Sampler::sample(std::span<float> logits, std::span<const Token> history) const {
  apply_bias(logits, parameters_.logit_bias);
  apply_penalties(logits, history, parameters_);
  // No sampler below drops the best token, so a greedy choice needs no other.
  Candidates candidates = select_top_k(logits, parameters_.temperature > 0 ? parameters_.top_k : 1);
  if (candidates.empty()) return std::nullopt;
  keep_top_p(candidates, parameters_.top_p, parameters_.min_keep);
  keep_min_p(candidates, parameters_.min_p, parameters_.min_keep);
  apply_temperature(candidates, parameters_.temperature);
  return draw(candidates, mix(mix(mix(0, seed_), parameters_.choice), history.size()));
}

}  // namespace sluice
