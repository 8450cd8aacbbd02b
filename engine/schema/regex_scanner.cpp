#include "engine/schema/regex_scanner.h"

#include <utf8proc.h>

#include <cctype>
#include <charconv>
#include <map>

#include "engine/error.h"
#include "engine/tokenizer/characters.h"

namespace sluice::schema {
namespace {

const CharacterRanges kDigits = {{'0', '9'}};
const CharacterRanges kWordParts = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
const CharacterRanges kLineEnds = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
const CharacterRanges kSpaces = {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680},
                                 {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F},
                                 {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

CharacterRanges only(char32_t code) { return {{code, code}}; }
bool is_single(const CharacterRanges& ranges) {
  return ranges.size() == 1 && ranges[0].first == ranges[0].last;
}

// By Unicode's short name, such as L or Lu.
CharacterRanges general_category(std::string_view name) {
  static const auto categories = [] {
    std::map<std::string_view, CharacterRanges> table;
    for (char32_t first = 0, code = 1; first <= kLastCharacter; ++code) {
      if (code <= kLastCharacter && utf8proc_category(code) == utf8proc_category(first)) continue;
      const std::string_view category = utf8proc_category_string(first);
      table[category].push_back({first, code - 1});
      table[category.substr(0, 1)].push_back({first, code - 1});
      first = code;
    }
    return table;
  }();
  const auto found = categories.find(name);
  if (found == categories.end()) throw InputError("{} is not the short name of a general category", name);
  return found->second;
}

char32_t parse_code(std::string_view digits) {
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
  if (error != std::errc() || end != digits.end() || code > kLastCharacter) {
    throw InputError("'{}' is not the code of a character", digits);
  }
  return code;
}

}  // namespace

bool RegexScanner::skip(std::string_view text) {
  if (!sees(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

char32_t RegexScanner::next() {
  const Character character = first_character(rest_);
  if (!character.valid()) throw InputError("it ends inside a class or an escape");
  rest_.remove_prefix(character.size);
  return character.code;
}

std::string_view RegexScanner::through(char closing) {
  const std::string_view text = rest_.substr(0, rest_.find(closing));
  if (text.size() == rest_.size()) throw InputError("a {} is missing", closing);
  rest_.remove_prefix(text.size() + 1);
  return text;
}

GroupKind RegexScanner::group_kind() {
  if (skip("?=")) return GroupKind::look_ahead;
  if (skip("?!")) return GroupKind::negative_look_ahead;
  if (sees("?<=") || sees("?<!")) throw InputError("it has a look-behind");
  if (skip("?<") || skip("?P<")) {
    through('>');
  } else if (!skip("?:") && sees("?")) {
    throw InputError("it has a group with flags");
  }
  return GroupKind::plain;
}

std::optional<uint32_t> RegexScanner::count() {
  uint32_t number = kUnbounded;  // if it overflows
  const char* end = std::from_chars(rest_.begin(), rest_.end(), number).ptr;
  if (end == rest_.begin()) return std::nullopt;
  rest_ = {end, rest_.end()};
  return number;
}

std::optional<Repeats> RegexScanner::braces() {
  RegexScanner ahead = *this;
  const std::optional<uint32_t> min = ahead.skip("{") ? ahead.count() : std::nullopt;
  if (!min) return std::nullopt;
  const uint32_t max = ahead.skip(",") ? ahead.count().value_or(kUnbounded) : *min;
  if (!ahead.skip("}")) return std::nullopt;
  if (*min > max) throw InputError("the counts {} and {} are out of order", *min, max);
  *this = ahead;
  return Repeats{*min, max};
}

std::optional<Repeats> RegexScanner::quantifier() {
  const std::optional<Repeats> repeats = skip("*")   ? Repeats{0}
                                         : skip("+") ? Repeats{1}
                                         : skip("?") ? Repeats{0, 1}
                                                     : braces();
  if (repeats) skip("?");  // a lazy repeat matches the same strings
  return repeats;
}

char32_t RegexScanner::hexadecimal(size_t digits) {
  std::string text;
  while (digits-- > 0) append_character(text, next());
  return parse_code(text);
}

char32_t RegexScanner::unicode_escape() {
  if (skip("{")) return parse_code(through('}'));
  const char32_t high = hexadecimal(4);
  RegexScanner ahead = *this;
  if (high >> 10 != 0xD800 >> 10 || !ahead.skip("\\u")) return high;
  const char32_t low = ahead.hexadecimal(4);
  if (low >> 10 != 0xDC00 >> 10) return high;
  *this = ahead;
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

CharacterRanges RegexScanner::escape() {
  if (skip("p{")) return general_category(through('}'));
  if (skip("P{")) return other_characters(general_category(through('}')));
  const char32_t letter = next();
  switch (letter) {
    case 'd': return kDigits;
    case 'D': return other_characters(kDigits);
    case 'w': return kWordParts;
    case 'W': return other_characters(kWordParts);
    case 's': return kSpaces;
    case 'S': return other_characters(kSpaces);
    case '0': return only(0);
    case 'f': return only('\f');
    case 'n': return only('\n');
    case 'r': return only('\r');
    case 't': return only('\t');
    case 'v': return only('\v');
    case 'c': return only(next() % 32);
    case 'x': return only(hexadecimal(2));
    case 'u': return only(unicode_escape());
    case 'b':
    case 'B': throw InputError("it has a word boundary");
    default: break;
  }
  if (letter == 'k' || (letter >= '1' && letter <= '9')) throw InputError("it has a back-reference");
  // Other dialects give meanings to other letters, so none is taken as itself.
  if (letter < 0x80 && std::isalpha(letter) != 0) {
    throw InputError("it has the unknown escape \\{}", static_cast<char>(letter));
  }
  return only(letter);
}

CharacterRanges RegexScanner::class_member() {
  if (skip("\\b")) return only('\b');
  return skip("\\") ? escape() : only(next());
}

CharacterRanges RegexScanner::bracketed_class() {
  const bool negated = skip("^");
  CharacterRanges ranges;
  while (!skip("]")) {
    CharacterRanges member = class_member();
    RegexScanner ahead = *this;
    if (is_single(member) && ahead.skip("-") && !ahead.sees("]")) {
      if (const CharacterRanges last = ahead.class_member(); is_single(last)) {
        if (last[0].last < member[0].first) throw InputError("a range of characters is out of order");
        member[0].last = last[0].last;
        *this = ahead;
      }
    }
    ranges.insert(ranges.end(), member.begin(), member.end());
  }
  return negated ? other_characters(std::move(ranges)) : ranges;
}

CharacterRanges RegexScanner::characters() {
  if (quantifier()) throw InputError("a quantifier has nothing to repeat");
  if (skip(".")) return other_characters(kLineEnds);
  if (skip("[")) return bracketed_class();
  return skip("\\") ? escape() : only(next());
}

}  // namespace sluice::schema
