// The flat parts of an ECMA-262 regular expression: characters, classes, quantifiers and the starts of
// groups. As in browsers, a bracket or brace that opens nothing is itself. Every method may throw InputError.
#pragma once

#include <optional>
#include <string_view>

#include "engine/schema/strings.h"

namespace sluice::schema {

struct Repeats {
  uint32_t min = 0;
  uint32_t max = kUnbounded;
};

enum class GroupKind : uint8_t { plain, look_ahead, negative_look_ahead };

class RegexScanner {
 public:
  explicit RegexScanner(std::string_view pattern) : rest_(pattern) {}

  bool at_end() const { return rest_.empty(); }
  bool sees(std::string_view text) const { return rest_.starts_with(text); }
  bool skip(std::string_view text);

  CharacterRanges characters();  // a literal, an escape, a class or the dot
  std::optional<Repeats> quantifier();
  GroupKind group_kind();  // after the parenthesis

 private:
  char32_t next();
  std::string_view through(char closing);
  std::optional<uint32_t> count();
  std::optional<Repeats> braces();
  char32_t unicode_escape();
  char32_t hexadecimal(size_t digits);
  CharacterRanges escape();
  CharacterRanges class_member();
  CharacterRanges bracketed_class();

  std::string_view rest_;
};

}  // namespace sluice::schema
