// Parses tokenizer.json in one pass. Its two long lists, model.vocab and model.merges, are nearly all of it,
// and building them as JSON values would take most of the time to load. So they go straight into a
// Vocabulary.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "engine/tokenizer/vocabulary.h"

namespace sluice {

// Returns the document with those two lists empty, and fills `vocabulary` with them, spelled as in the file.
// Throws InputError.
nlohmann::json parse_without_lists(std::string_view text, Vocabulary& vocabulary);

// Throws InputError unless the value is a whole number that could be a token's id.
Token read_token_id(const nlohmann::json& value);

// The entry with this id. The list grows, with unused tokens, to hold it.
TokenEntry& entry_at(std::vector<TokenEntry>& tokens, Token id);

}  // namespace sluice
