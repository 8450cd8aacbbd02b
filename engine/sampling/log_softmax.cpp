#include "engine/sampling/log_softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/sampling/candidates.h"

namespace sluice {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();

}  // namespace

LogSoftmax::LogSoftmax(std::span<const float> logits)
    : logits_(logits.begin(), logits.end()), best_(kLowest) {
  for (float& logit : logits_) {
    logit = finite_logit(logit);
    best_ = std::max(best_, logit);
  }
  double mass = 0;
  for (const float logit : logits_) mass += std::exp(logit - best_);
  log_mass_ = std::log(mass);
}

float LogSoftmax::logprob(Token token) const {
  if (logits_[token] == kLowest) return kLowest;
  return static_cast<float>(std::max<double>(kLowest, double{logits_[token]} - best_ - log_mass_));
}

std::vector<Token> LogSoftmax::top(int count) const {
  if (count <= 0) return {};
  Candidates candidates = select_top_k(logits_, count);
  std::ranges::sort(candidates, kLikelier);
  std::vector<Token> tokens(candidates.size());
  std::ranges::transform(candidates, tokens.begin(), &Candidate::token);
  return tokens;
}

}  // namespace sluice
