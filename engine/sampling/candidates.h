// The tokens still in the running for a draw, and the samplers that narrow them: one function each.
//
// Candidates are in no particular order and their logits are finite. Of equal logits the lower id ranks
// first. A sampler takes at least one candidate, and leaves at least one. Only typical sampling
// sorts: the rest run in linear time.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "engine/token.h"

namespace sluice {

struct Candidate {
  Token token = 0;
  float logit = 0;
};

using Candidates = std::vector<Candidate>;

// The ranking, as a comparison.
inline constexpr auto kLikelier = [](const Candidate& a, const Candidate& b) {
  return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
};

// The nearest finite value, and the lowest for NaN.
inline float finite_logit(float logit) {
  using Limits = std::numeric_limits<float>;
  return logit > Limits::lowest() ? std::min(logit, Limits::max()) : Limits::lowest();
}

// The best `k` of a row of logits, or all if k <= 0. NaN and minus infinity never qualify.
Candidates select_top_k(std::span<const float> logits, int k);

// Each candidate's probability.
std::vector<double> softmax(const Candidates& candidates);

// Keeps the best `k`, which is above 0.
void keep_top_k(Candidates& candidates, int k);

// Keeps those within `n` standard deviations of the best logit. `n` is above 0.
void keep_top_n_sigma(Candidates& candidates, float n);

// Keeps the fewest of those whose surprise is nearest the entropy, whose probabilities exceed `p`.
void keep_typical(Candidates& candidates, float p, int min_keep);

// Keeps the fewest of the best whose probabilities add up to `p`.
void keep_top_p(Candidates& candidates, float p, int min_keep);

// Keeps those at least `p` times as likely as the best.
void keep_min_p(Candidates& candidates, float p, int min_keep);

// XTC: of those that reach the probability `threshold`, keeps only the worst, unless too few would be left.
void exclude_top_choices(Candidates& candidates, float threshold, int min_keep);

// From `middle - range` where one token is certain, to `middle + range` where all are equally likely.
float dynamic_temperature(const Candidates& candidates, float middle, float range, float exponent);

// Divides the logits. A temperature of 0 or less keeps only the best.
void apply_temperature(Candidates& candidates, float temperature);

}  // namespace sluice
