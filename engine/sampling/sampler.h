// Chooses the next token from a row of logits.
//
// The choice is a pure function of the parameters, and of the logits and tokens so far: there is no random
// state to advance. So it is the same after a pause, in any batch, and when checking a guessed token.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/sampling/candidates.h"
#include "engine/sampling/parameters.h"

namespace sluice {

class Tokenizer;

class Sampler {
 public:
  // The tokenizer must outlive the sampler.
  Sampler(SamplingParameters parameters, const Tokenizer& tokenizer);

  // Overwrites `logits`. `history` is the whole sequence, prompt included. There is no answer if every
  // token is banned or has a logit of NaN. It may be asked again for the same position.
  std::optional<Token> sample(std::span<float> logits, std::span<const Token> history);

  // Notes the token that was taken, for the samplers that count or steer.
  void accept(Token token);
  // Notes that tokens have left the history, so that no position's noise comes again.
  void forget(int tokens) { forgotten_ += tokens; }

  // Writes the logits that the last token was drawn from, with minus infinity for every other.
  void write_survivors(std::span<float> logits) const;

 private:
  // One position's inputs.
  struct Row {
    std::span<float> logits;
    std::span<const Token> history;
    uint64_t hash = 0;
  };

  void apply_to_row(SamplerKind step, const Row& row) const;
  void apply_to_candidates(SamplerKind step, const Row& row);
  void steer(int vocabulary_size);

  SamplingParameters parameters_;
  const Tokenizer* tokenizer_;
  uint64_t seed_;
  SamplerOrder steps_;  // those that can change the outcome
  uint64_t forgotten_ = 0;
  int accepted_ = 0;

  Candidates candidates_;
  std::vector<double> probabilities_;  // of each candidate, for accept(); empty unless a sampler steers
  double mirostat_mu_;
  double adaptive_mean_;
};

}  // namespace sluice
