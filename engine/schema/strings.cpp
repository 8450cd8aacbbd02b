#include "engine/schema/strings.h"

#include <fmt/format.h>

#include <algorithm>

namespace sluice::schema {
namespace {

const CharacterRanges kMustEscape = {{0, 0x1F}, {'"', '"'}, {'\\', '\\'}};

bool holds(const CharacterRanges& ranges, char32_t code) {
  return std::ranges::any_of(ranges, [=](auto range) { return range.first <= code && code <= range.last; });
}

std::string escape(char letter) {
  const size_t place = std::string_view("\"\\\b\f\n\r\t").find(letter);
  if (place == std::string_view::npos) return fmt::format("\\u{:04x}", int{letter});
  return {'\\', "\"\\bfnrt"[place]};
}

}  // namespace

Strings::Strings(GrammarBuilder& builder, Escapes escapes) : builder_(builder), escapes_(escapes) {
  character_ = escapes == Escapes::none
                   ? builder.any_character()
                   : builder.choice({builder.characters_except(kMustEscape), any_escape()});
  all_ = of_length(0, kUnbounded);
  plain_ = builder.repeat(one_of({{0, kLastCharacter}}), 0);
}

// Surrogates come only in pairs, which count as one character.
Symbol Strings::any_escape() const {
  const auto among = [&](std::string_view letters) {
    CharacterRanges ranges;
    for (const char32_t letter : letters) ranges.push_back({letter, letter});
    return builder_.characters(ranges);
  };
  const Symbol hex = among("0123456789abcdefABCDEF");
  const auto unit = [&](Symbol first, Symbol second) {
    return builder_.sequence({builder_.literal("\\u"), first, second, hex, hex});
  };
  const Symbol d = among("dD");
  return builder_.choice({builder_.sequence({builder_.literal("\\"), among("\"\\/bfnrt")}),
                          unit(among("0123456789abcefABCEF"), hex), unit(d, among("01234567")),
                          builder_.sequence({unit(d, among("89abAB")), unit(d, among("cdefCDEF"))})});
}

Symbol Strings::one_of(const CharacterRanges& characters) const {
  if (escapes_ == Escapes::none) return builder_.characters(characters);
  CharacterRanges excluded = other_characters(characters);
  std::vector<Symbol> spellings;
  for (const CharacterRange range : kMustEscape) {
    excluded.push_back(range);
    for (char32_t code = range.first; code <= range.last; ++code) {
      if (holds(characters, code)) spellings.push_back(builder_.literal(escape(static_cast<char>(code))));
    }
  }
  spellings.push_back(builder_.characters_except(excluded));
  return builder_.choice(spellings);
}

std::string Strings::spell(std::string_view text) const {
  std::string spelling;
  for (const char byte : text) {
    if (escapes_ == Escapes::json && holds(kMustEscape, static_cast<uint8_t>(byte))) {
      spelling += escape(byte);
    } else {
      spelling += byte;
    }
  }
  return spelling;
}

Symbol Strings::intersect(Symbol left, Symbol right) const {
  if (left == all_ || (left == plain_ && right != all_)) return right;
  return right == all_ || right == plain_ ? left : builder_.intersection(left, right);
}

Symbol Strings::subtract(Symbol left, Symbol right) const {
  if (right == builder_.nothing()) return left;
  if (right == all_ || right == plain_) return builder_.nothing();
  // Another spelling of a string in `right` must not be left behind.
  const Symbol plain = left == all_ || left == plain_ ? plain_ : builder_.intersection(left, plain_);
  return builder_.difference(plain, right);
}

bool Strings::contains(Symbol set, std::string_view text) const {
  return set == all_ || set == plain_ || builder_.matches(set, spell(text));
}

}  // namespace sluice::schema
