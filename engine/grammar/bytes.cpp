#include "engine/grammar/bytes.h"

#include <algorithm>
#include <string>

#include "engine/tokenizer/characters.h"

namespace sluice::grammar {
namespace {

// Halves the range until its bytes vary independently of each other.
void spell(char32_t first, char32_t last, std::vector<Spelling>& spellings) {
  const auto split_after = [&](char32_t middle) {
    spell(first, middle, spellings);
    spell(middle + 1, last, spellings);
  };
  for (const char32_t last_of_its_size : {0x7F, 0x7FF, 0xFFFF}) {
    if (first <= last_of_its_size && last > last_of_its_size) return split_after(last_of_its_size);
  }
  for (const char32_t tail : {0x3F, 0xFFF, 0x3FFFF}) {  // the bits of the last one, two and three bytes
    if (last <= 0x7F || (first | tail) == (last | tail)) break;
    if ((first & tail) != 0) return split_after(first | tail);
    if ((last & tail) != tail) return split_after((last & ~tail) - 1);
  }
  std::string low;
  std::string high;
  append_character(low, static_cast<int32_t>(first));
  append_character(high, static_cast<int32_t>(last));
  Spelling& spelling = spellings.emplace_back();
  for (size_t i = 0; i < low.size(); ++i) {
    spelling.push_back({static_cast<uint8_t>(low[i]), static_cast<uint8_t>(high[i])});
  }
}

}  // namespace

std::vector<CharacterRange> other_characters(std::vector<CharacterRange> ranges) {
  constexpr CharacterRange kSurrogates = {0xD800, 0xDFFF};
  ranges.push_back(kSurrogates);
  std::ranges::sort(ranges, {}, &CharacterRange::first);
  std::vector<CharacterRange> others;
  char32_t next = 0;
  for (const auto [first, last] : ranges) {
    if (first > std::min(last, kLastCharacter)) continue;
    if (first > next) others.push_back({next, first - 1});
    next = std::max<char32_t>(next, std::min(last, kLastCharacter) + 1);
  }
  if (next <= kLastCharacter) others.push_back({next, kLastCharacter});
  return others;
}

std::vector<Spelling> utf8_spellings(std::vector<CharacterRange> ranges) {
  std::vector<Spelling> spellings;
  // Negating twice sorts and merges the ranges, and drops what is no character.
  for (const auto [first, last] : other_characters(other_characters(std::move(ranges)))) {
    spell(first, last, spellings);
  }
  return spellings;
}

const std::vector<Spelling>& plain_spellings() {
  static const std::vector<Spelling> spellings =
      utf8_spellings(other_characters({{0, ' ' - 1}, {'"', '"'}, {'\\', '\\'}, {0x7F, 0x7F}}));
  return spellings;
}

}  // namespace sluice::grammar
