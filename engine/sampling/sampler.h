// Chooses the next token from a row of logits.
//
// The choice is a pure function of the parameters, the logits and the tokens so far: there is no random
// state to advance. So it is the same after a pause, in any batch, and when checking a guessed token.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engine/request.h"
#include "engine/token.h"

namespace sluice {

class Sampler {
 public:
  // `end_tokens` are those that `ignore_eos` bans.
  Sampler(SamplingParameters parameters, std::span<const Token> end_tokens);

  // Overwrites `logits`. `history` is the whole sequence, prompt included. There is no answer if every
  // token is banned or has a logit of NaN.
  std::optional<Token> sample(std::span<float> logits, std::span<const Token> history) const;

 private:
  SamplingParameters parameters_;
  uint64_t seed_;
};

}  // namespace sluice
