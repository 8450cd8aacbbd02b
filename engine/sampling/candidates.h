// The tokens still in the running for a draw, and the samplers that narrow them: one function each.
//
// Candidates are in no particular order and their logits are finite. Of equal logits the lower id ranks
// first. A sampler takes at least one candidate, leaves at least one, and runs in linear time.
#pragma once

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

// The best `k` of a row of logits, or all if k <= 0. NaN and minus infinity never qualify.
Candidates select_top_k(std::span<const float> logits, int k);

// Keeps the fewest of the best whose probabilities add up to `p`.
void keep_top_p(Candidates& candidates, float p, int min_keep);

// Keeps those at least `p` times as likely as the best.
void keep_min_p(Candidates& candidates, float p, int min_keep);

// Divides the logits, after shifting the best to 0. A temperature of 0 or less keeps only the best.
void apply_temperature(Candidates& candidates, float temperature);

}  // namespace sluice
