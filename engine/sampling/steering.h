// The samplers that steer towards a target, each by one number that it learns from the tokens drawn.
#pragma once

#include "engine/sampling/candidates.h"
#include "engine/sampling/parameters.h"

namespace sluice {

// Mirostat (Basu et al., 2021) cuts at a surprise of `mu` bits, and moves `mu` until tokens average tau.

// Fits Zipf's law to the best hundred, and keeps as many as that law would put within `mu`.
void keep_mirostat_1(Candidates& candidates, double mu, int vocabulary_size);
// Keeps those that are within `mu`.
void keep_mirostat_2(Candidates& candidates, double mu);
// `drawn` is the token's probability among those kept.
double next_mu(double mu, double drawn, const MirostatParameters& mirostat);

// Adaptive-p favours tokens of one probability, chosen so that `mean`, that of the recent ones, comes to
// the target.

// Replaces the logits, and leaves the candidates in their places.
void apply_adaptive_p(Candidates& candidates, double mean, const AdaptiveParameters& adaptive);
// `drawn` is the token's probability before apply_adaptive_p.
double next_mean(double mean, double drawn, const AdaptiveParameters& adaptive);

}  // namespace sluice
