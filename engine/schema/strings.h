// Sets of strings, as regular symbols over the text between the quotes.
//
// A string has one plain spelling, which escapes only what JSON must. A set holds the plain spelling of each
// of its strings and no spelling of any other, so that sets can be intersected and subtracted as symbols.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/grammar/bytes.h"
#include "engine/grammar/grammar.h"

namespace sluice::schema {

using CharacterRanges = std::vector<CharacterRange>;

using grammar::kLastCharacter;
using grammar::other_characters;

enum class Escapes : uint8_t { json, none };

class Strings {
 public:
  Strings(GrammarBuilder& builder, Escapes escapes);

  GrammarBuilder& builder() const { return builder_; }

  // These two allow every escape.
  Symbol all() const { return all_; }
  Symbol of_length(uint32_t min, uint32_t max) const { return builder_.repeat(character_, min, max); }

  Symbol plain() const { return plain_; }  // every string, in its plain spelling
  Symbol one_of(const CharacterRanges& characters) const;
  Symbol exactly(std::string_view text) const { return builder_.literal(spell(text)); }
  std::string spell(std::string_view text) const;

  Symbol intersect(Symbol left, Symbol right) const;
  Symbol subtract(Symbol left, Symbol right) const;
  bool contains(Symbol set, std::string_view text) const;

 private:
  Symbol any_escape() const;

  GrammarBuilder& builder_;
  Escapes escapes_;
  Symbol character_;
  Symbol all_;
  Symbol plain_;
};

}  // namespace sluice::schema
