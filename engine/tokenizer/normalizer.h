// Rewrites text before it is cut into words. Stray bytes pass through, and each untrusted range moves so that
// it still covers all that came of its text.
#pragma once

#include <span>

#include "engine/tokenizer/prompt_text.h"
#include "engine/tokenizer/vocabulary.h"

namespace sluice {

PromptText normalize(std::span<const NormalizerStep> steps, PromptText prompt);

// The text that a token stands for: its spelling, normalised if the entry asks for that.
std::string matched_spelling(const TokenEntry& entry, std::span<const NormalizerStep> steps);

}  // namespace sluice
