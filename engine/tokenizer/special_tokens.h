// Decides which tokens give a prompt its structure, and which end generation. Files are careless about both,
// so spellings count as well as what a file declares.
#pragma once

#include <vector>

#include "engine/tokenizer/vocabulary.h"

namespace sluice {

// Whether users' text must never yield this token. That is so of control tokens, and of added ones such as
// "</think>", but not of added plain text: a word, or a run of one character.
bool is_marker(const TokenEntry& entry);

// Ascending. The vocabulary's ids must be in range, here and below.
std::vector<Token> find_end_tokens(const Vocabulary& vocabulary);

// Completes `vocabulary.infill`. If the model can infill, its padding and its marks for files end generation.
void find_infill_tokens(Vocabulary& vocabulary);

// Gives the control type to tokens that act as such: BOS, EOS, added end or infill tokens, and added
// "<|...|>".
void promote_control_tokens(Vocabulary& vocabulary);

}  // namespace sluice
