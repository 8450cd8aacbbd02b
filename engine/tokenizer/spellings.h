// How vocabulary files spell tokens and merges. Raw bytes are written in GPT-2's alphabet, which has a
// printable character for each ("Ġ" is a space), or as SentencePiece's "<0x0A>".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/tokenizer/vocabulary.h"

namespace sluice {

std::string to_byte_alphabet(std::string_view bytes);

// A spelling that strays outside the alphabet is literal text, and comes back as it is.
std::string from_byte_alphabet(std::string_view spelling);

// The spelling that a Vocabulary holds for a normal token that a file spells so.
std::string raw_spelling(std::string_view spelling, TokenizerKind kind);

// The halves of a merge that is written "left right". Throws InputError if it has no space.
std::pair<std::string_view, std::string_view> split_merge(std::string_view line);

// The byte that "<0x0A>" names; nothing for a spelling of another form.
std::optional<uint8_t> named_byte(std::string_view spelling);

}  // namespace sluice
