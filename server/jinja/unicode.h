// Characters as Python sees them: code points, their classes and their case.
// Offsets are in bytes, and indices in code points. A byte that is not UTF-8 is one character.
#pragma once

#include <string>
#include <string_view>

#include "server/jinja/limits.h"
#include "server/jinja/text.h"

namespace sluice::jinja {

struct Character {
  char32_t code;
  size_t begin;  // its bytes
  size_t end;
};

Character decode_multibyte(std::string_view text, size_t offset);
inline Character character_at(std::string_view text, size_t offset) {
  const auto byte = static_cast<unsigned char>(text[offset]);
  return byte < 0x80 ? Character{byte, offset, offset + 1} : decode_multibyte(text, offset);
}
Character character_before(std::string_view text, size_t offset);
std::string encode(char32_t code);

size_t count_characters(std::string_view text);
size_t offset_of(std::string_view text, size_t index);  // the text's size if it has too few

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_numeric(char32_t code);
bool is_alphanumeric(char32_t code);
bool is_word(char32_t code);  // a regular expression's \w
bool is_printable(char32_t code);
bool is_lower(char32_t code);
bool is_upper(char32_t code);
bool is_cased(char32_t code);

// The offset after the run of characters from `offset` on that pass the test.
template <typename Test>
size_t skip_while(std::string_view text, size_t offset, Test test) {
  while (offset < text.size()) {
    Budget::spend(1);
    const Character character = character_at(text, offset);
    if (!test(character.code)) break;
    offset = character.end;
  }
  return offset;
}

// The offset of the run of characters before `offset` that pass the test.
template <typename Test>
size_t skip_back_while(std::string_view text, size_t offset, Test test) {
  while (offset > 0) {
    Budget::spend(1);
    const Character character = character_before(text, offset);
    if (!test(character.code)) break;
    offset = character.begin;
  }
  return offset;
}

// Appends `source` with some characters replaced; a replacement has the origin of its character.
// `replace` maps a Character to a std::string, which is empty to keep it.
template <typename Replace>
void append_rewritten(Text& out, const Text& source, Replace replace) {
  const std::string_view text = source.view();
  Budget::spend_bytes(4 * text.size());
  size_t copied = 0;
  for (size_t offset = 0; offset < text.size();) {
    const Character character = character_at(text, offset);
    offset = character.end;
    const std::string replacement = replace(character);
    if (replacement.empty()) continue;
    Budget::spend(3);
    if (copied < character.begin) out.append(source.slice(copied, character.begin));
    out.append(replacement, source.slice(character.begin, character.end).origin());
    copied = offset;
  }
  out.append(source.slice(copied));
}

enum class Casing : uint8_t {
  lower,
  upper,
  folded,
  swapped,
  capitalized,
  title,        // str.title: a word is a run of letters
  title_words,  // the `title` filter: words begin after spaces, hyphens and opening brackets
};

Text change_case(const Text& text, Casing casing);

}  // namespace sluice::jinja
