// What a grammar is made of: regular expressions, and rules for all that is not regular.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/grammar/grammar.h"
#include "engine/grammar/regexes.h"

namespace sluice::grammar {

// A symbol's id is a Regex, or this plus a rule's index.
constexpr uint32_t kFirstRule = uint32_t{1} << 31;

constexpr bool is_regex(Symbol symbol) { return symbol.id < kFirstRule; }

struct Rule {
  enum class Kind : uint8_t { sequence, choice, repeat, any_order, token, token_except };

  Kind kind = Kind::choice;
  std::vector<Symbol> parts{};   // for any_order, the members and then the separator
  std::vector<Occurs> occurs{};  // by member
  uint32_t min = 0;
  uint32_t max = 0;
  Token token = 0;

  // Set by Rules::analyse.
  bool productive = false;  // it matches something
  bool nullable = false;    // it matches the empty text
};

struct Rules {
  Regexes regexes;
  std::vector<Rule> rules;
  Symbol root;
  bool analysed = true;

  const Rule& operator[](Symbol symbol) const { return rules[symbol.id - kFirstRule]; }
  bool productive(Symbol symbol) const {
    return is_regex(symbol) ? symbol.id != kNothing : (*this)[symbol].productive;
  }
  bool nullable(Symbol symbol) const {
    return is_regex(symbol) ? regexes.nullable(symbol.id) : (*this)[symbol].nullable;
  }
  bool is_token(Symbol symbol) const {
    return !is_regex(symbol) && (*this)[symbol].kind >= Rule::Kind::token;
  }

  Symbol add(Rule rule);
  // Finds the rules that are productive and nullable.
  void analyse();
};

// Whether the rule can be matched with only those of its parts that are `usable`.
template <typename Predicate>
bool can_match(const Rule& rule, Predicate usable) {
  switch (rule.kind) {
    case Rule::Kind::sequence: return std::ranges::all_of(rule.parts, usable);
    case Rule::Kind::choice: return std::ranges::any_of(rule.parts, usable);
    case Rule::Kind::repeat: return rule.min == 0 || usable(rule.parts[0]);
    case Rule::Kind::any_order: break;
    default: return false;
  }
  uint64_t required = 0;
  uint64_t available = 0;
  for (size_t i = 0; i < rule.occurs.size(); ++i) {
    if (rule.occurs[i] == Occurs::once && !usable(rule.parts[i])) return false;
    if (rule.occurs[i] == Occurs::once) ++required;
    if (usable(rule.parts[i])) available += rule.occurs[i] == Occurs::any_number ? kUnbounded : 1;
  }
  const uint64_t joinable = usable(rule.parts.back()) ? kUnbounded : 1;
  return std::max<uint64_t>(required, rule.min) <= std::min<uint64_t>({available, joinable, rule.max});
}

}  // namespace sluice::grammar
