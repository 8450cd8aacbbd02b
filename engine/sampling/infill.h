// The sampler for code completion, which would rather end a reply than guess.
#pragma once

#include <optional>

#include "engine/sampling/candidates.h"

namespace sluice {

class Tokenizer;

// Keeps only the end tokens if they are at all likely. Otherwise pools tokens of which one starts the other,
// and drops the unlikely pools. If that leaves nothing, `fallback` is the only candidate, or else the best.
void keep_infill(Candidates& candidates, const Tokenizer& tokenizer, std::optional<Token> fallback);

}  // namespace sluice
