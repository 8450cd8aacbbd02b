// The log of each token's probability, from a row of logits.
#pragma once

#include <span>
#include <vector>

#include "engine/token.h"

namespace sluice {

class LogSoftmax {
 public:
  // Copies the logits, since sampling overwrites them.
  explicit LogSoftmax(std::span<const float> logits);

  // Always finite: the lowest float stands for log 0, and a logit of NaN counts as that.
  float logprob(Token token) const;

  // Up to `count` tokens, likeliest first.
  std::vector<Token> top(int count) const;

 private:
  std::vector<float> logits_;  // finite
  float best_;
  double log_mass_ = 0;  // in units of the best token's probability
};

}  // namespace sluice
