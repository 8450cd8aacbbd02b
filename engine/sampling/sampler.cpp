#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "engine/sampling/infill.h"
#include "engine/sampling/repetition.h"
#include "engine/sampling/steering.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

using enum SamplerKind;

constexpr float kBanned = -std::numeric_limits<float>::infinity();

void apply_bias(std::span<float> logits, std::span<const LogitBias> biases) {
  for (const auto& [token, bias] : biases) {
    if (token < std::ssize(logits)) logits[token] += bias;  // a tokenizer may have more tokens than logits
  }
}

bool is_on(SamplerKind kind, const SamplingParameters& parameters) {
  switch (kind) {
    case penalties:
      return parameters.repeat_penalty != 1 || parameters.frequency_penalty != 0 ||
             parameters.presence_penalty != 0;
    case dry: return parameters.dry.multiplier > 0;
    case top_n_sigma: return parameters.top_n_sigma > 0;
    case top_k: return parameters.top_k > 0;
    case typical: return parameters.typical_p < 1;
    case top_p: return parameters.top_p < 1;
    case min_p: return parameters.min_p > 0;
    case xtc: return parameters.xtc.probability > 0 && parameters.xtc.threshold <= 0.5F;
    case adaptive_p: return parameters.adaptive.target >= 0;
    default: return true;
  }
}

bool is_greedy(const SamplingParameters& parameters) {
  return !(parameters.temperature > 0) && !(parameters.dynatemp_range > 0);
}

bool needs_whole_row(SamplerKind kind) { return kind == penalties || kind == dry; }
bool spares_the_best(SamplerKind kind) {
  return kind == top_n_sigma || kind == top_k || kind == top_p || kind == min_p;
}

SamplerOrder steps_of(const SamplingParameters& parameters) {
  SamplerOrder steps;
  for (const SamplerKind kind : parameters.order) {
    if (kind == temperature && is_greedy(parameters)) {
      while (!steps.empty() && spares_the_best(steps.back())) steps.pop_back();
    }
    if (is_on(kind, parameters)) steps.push_back(kind);
  }
  return steps;
}

// How many of the best tokens a step can keep, or 0 for any number.
int most_kept_by(SamplerKind step, const SamplingParameters& parameters) {
  if (step == top_k) return parameters.top_k;
  return step == temperature && is_greedy(parameters) ? 1 : 0;
}

// Folds a value into a hash, with SplitMix64's step and finaliser.
uint64_t mix(uint64_t hash, uint64_t value) {
  hash += (value + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
  return hash ^ (hash >> 31);
}

// Never 0 or 1.
double uniform(uint64_t hash) { return (static_cast<double>(hash >> 12) + 0.5) * 0x1p-52; }

double gumbel_noise(uint64_t hash) { return -std::log(-std::log(uniform(hash))); }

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

Sampler::Sampler(SamplingParameters parameters, const Tokenizer& tokenizer)
    : parameters_(std::move(parameters)),
      tokenizer_(&tokenizer),
      seed_(parameters_.seed ? *parameters_.seed : random_seed()),
      mirostat_mu_(2.0 * parameters_.mirostat.tau),
      adaptive_mean_(std::min(parameters_.adaptive.target, 1.0F)) {
  if (parameters_.mirostat.version > 0) {
    parameters_.order = {temperature};
    parameters_.dynatemp_range = 0;
  }
  steps_ = steps_of(parameters_);
  if (!parameters_.ignore_eos) return;
  for (const Token token : tokenizer.end_tokens()) parameters_.logit_bias.push_back({token, kBanned});
}

std::optional<Token> Sampler::sample(std::span<float> logits, std::span<const Token> history) {
  const Row row{logits, history, mix(mix(mix(0, seed_), parameters_.choice), history.size() + forgotten_)};
  apply_bias(logits, parameters_.logit_bias);
  auto step = steps_.begin();
  for (; step != steps_.end() && needs_whole_row(*step); ++step) apply_to_row(*step, row);
  // Most of the row is never copied, if the next step would drop it.
  candidates_ = select_top_k(logits, step == steps_.end() ? 0 : most_kept_by(*step, parameters_));
  if (candidates_.empty()) return std::nullopt;
  for (; step != steps_.end(); ++step) apply_to_candidates(*step, row);
  steer(static_cast<int>(logits.size()));
  return draw(candidates_, row.hash);
}

void Sampler::accept(Token token) {
  ++accepted_;
  if (probabilities_.empty()) return;
  const auto found = std::ranges::find(candidates_, token, &Candidate::token);
  if (found != candidates_.end()) {
    const double drawn = probabilities_[found - candidates_.begin()];
    mirostat_mu_ = next_mu(mirostat_mu_, drawn, parameters_.mirostat);
    adaptive_mean_ = next_mean(adaptive_mean_, drawn, parameters_.adaptive);
  }
  probabilities_.clear();
}

void Sampler::write_survivors(std::span<float> logits) const {
  std::ranges::fill(logits, kBanned);
  for (const auto& [token, logit] : candidates_) logits[token] = logit;
}

void Sampler::apply_to_row(SamplerKind step, const Row& row) const {
  if (step == penalties) {
    apply_penalties(row.logits, row.history, accepted_, parameters_);
  } else {
    apply_dry(row.logits, row.history, parameters_.dry, *tokenizer_);
  }
}

void Sampler::apply_to_candidates(SamplerKind step, const Row& row) {
  const SamplingParameters& given = parameters_;
  switch (step) {
    case penalties:
    case dry:
      for (const auto& [token, logit] : candidates_) row.logits[token] = logit;
      apply_to_row(step, row);
      for (auto& [token, logit] : candidates_) logit = finite_logit(row.logits[token]);
      break;
    case top_n_sigma: keep_top_n_sigma(candidates_, given.top_n_sigma); break;
    case top_k: keep_top_k(candidates_, given.top_k); break;
    case typical: keep_typical(candidates_, given.typical_p, given.min_keep); break;
    case top_p: keep_top_p(candidates_, given.top_p, given.min_keep); break;
    case min_p: keep_min_p(candidates_, given.min_p, given.min_keep); break;
    case xtc:
      // Token ids are hashed with the same number, but none is this large.
      if (uniform(mix(row.hash, uint64_t{1} << 32)) < given.xtc.probability) {
        exclude_top_choices(candidates_, given.xtc.threshold, given.min_keep);
      }
      break;
    case temperature:
      apply_temperature(candidates_, given.dynatemp_range > 0
                                         ? dynamic_temperature(candidates_, given.temperature,
                                                               given.dynatemp_range, given.dynatemp_exponent)
                                         : given.temperature);
      break;
    case infill: {
      const std::optional<Token> end = tokenizer_->eos();
      keep_infill(candidates_, *tokenizer_, end && row.logits[*end] > kBanned ? end : std::nullopt);
      break;
    }
    case adaptive_p: break;  // see steer()
  }
}

void Sampler::steer(int vocabulary_size) {
  if (parameters_.mirostat.version > 0) {
    if (parameters_.mirostat.version == 1) {
      keep_mirostat_1(candidates_, mirostat_mu_, vocabulary_size);
    } else {
      keep_mirostat_2(candidates_, mirostat_mu_);
    }
    probabilities_ = softmax(candidates_);
  } else if (std::ranges::count(steps_, adaptive_p) > 0) {
    probabilities_ = softmax(candidates_);
    apply_adaptive_p(candidates_, adaptive_mean_, parameters_.adaptive);
  }
}

}  // namespace sluice
