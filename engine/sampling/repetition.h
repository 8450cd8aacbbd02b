// The samplers that look back: they lower the logits of tokens that would repeat what came before.
// `logits` is a whole row, and `history` the whole sequence.
#pragma once

#include <span>

#include "engine/sampling/parameters.h"

namespace sluice {

class Tokenizer;

// The repeat, frequency and presence penalties. The history ends with `reply_tokens` that were generated.
void apply_penalties(std::span<float> logits, std::span<const Token> history, int reply_tokens,
                     const SamplingParameters& parameters);

// Penalises a token by the length of the longest ending of the window that it has followed before. Finds
// those lengths in time linear in the window.
void apply_dry(std::span<float> logits, std::span<const Token> history, const DryParameters& dry,
               const Tokenizer& tokenizer);

}  // namespace sluice
