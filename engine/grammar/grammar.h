// Context-free grammars over Unicode text and tokens, with which a reply is constrained. GBNF, JSON schemas
// and the formats of tool calls are all composed with one builder.
//
// A grammar means exactly its language: it may be ambiguous or left-recursive, and no part is greedy. What is
// made only of text, sequences, choices and repeats is "regular", and runs as one lazily built automaton.
// Equal regular symbols are shared, and no count is ever unrolled.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/token.h"

namespace sluice {

// A part of a grammar. It has a meaning only to the builder that made it.
struct Symbol {
  uint32_t id = 0;  // by default, the symbol that matches nothing

  auto operator<=>(const Symbol&) const = default;
};

// Code points, both ends included.
struct CharacterRange {
  char32_t first = 0;
  char32_t last = 0;
};

constexpr uint32_t kUnbounded = std::numeric_limits<uint32_t>::max();

enum class Occurs : uint8_t { once, at_most_once, any_number };

struct Member {
  Symbol symbol{};
  Occurs occurs = Occurs::once;
};

namespace grammar {
struct Rules;
}

// Immutable, so any number of requests and threads may share one.
class Grammar {
 public:
  explicit Grammar(std::shared_ptr<const grammar::Rules> rules) : rules_(std::move(rules)) {}

  // Whether the whole text is in the language. Text never matches a token symbol.
  bool matches(std::string_view text) const;

  const grammar::Rules& rules() const { return *rules_; }

 private:
  std::shared_ptr<const grammar::Rules> rules_;
};

// Any method throws InputError once the grammar is too large or too complex.
class GrammarBuilder {
 public:
  GrammarBuilder();
  GrammarBuilder(const GrammarBuilder&) = delete;
  GrammarBuilder& operator=(const GrammarBuilder&) = delete;
  ~GrammarBuilder();

  Symbol nothing();                       // matches no text at all
  Symbol literal(std::string_view text);  // UTF-8; may be empty
  // One character. Ranges may overlap and come in any order. Surrogates are never matched.
  Symbol characters(std::vector<CharacterRange> ranges);
  Symbol characters_except(std::vector<CharacterRange> ranges);
  Symbol any_character();
  Symbol any_text();
  Symbol text_without(const std::vector<std::string>& markers);  // in which no marker occurs
  Symbol text_through(std::string_view marker);  // that ends with the marker's first occurrence

  // One token, by id: the way to ask for a control token, which never matches as text. An added token that is
  // no control token, as <tool_call> often is, matches a literal too. These two are not regular.
  Symbol token(Token token);
  Symbol token_except(Token token);  // nor one that ends generation

  Symbol sequence(const std::vector<Symbol>& parts);                    // of none: the empty text
  Symbol choice(const std::vector<Symbol>& options);                    // of none: nothing
  Symbol repeat(Symbol part, uint32_t min, uint32_t max = kUnbounded);  // nothing if min > max
  Symbol optional(Symbol part) { return repeat(part, 0, 1); }
  // From `min` to `max` members in any order, with the separator between them. No member may match the
  // empty text. It costs no more than a choice of the members, and is not regular.
  Symbol any_order(const std::vector<Member>& members, Symbol separator, uint32_t min = 0,
                   uint32_t max = kUnbounded);

  // These take regular symbols, and throw InputError for others.
  Symbol intersection(Symbol left, Symbol right);
  Symbol difference(Symbol left, Symbol right);  // fastest if `right` is finite, as a choice of names is
  Symbol complement(Symbol part) { return difference(any_text(), part); }

  // For recursion: a rule can be used before it is defined, and matches nothing until then. It is not
  // regular.
  Symbol declare();
  void define(Symbol rule, Symbol body);

  bool is_regular(Symbol symbol) const;
  // Whether it is known to match nothing. That is exact, save that a declared rule is never known to.
  bool is_nothing(Symbol symbol) const;
  // As Grammar::matches, with the rules as they are defined so far.
  bool matches(Symbol symbol, std::string_view text);

  // Until the next call, work past this many steps throws, and leaves the builder fit for use.
  void limit_steps(uint32_t steps);

  // Throws InputError if `root` matches nothing. The builder can be used further.
  std::shared_ptr<const Grammar> compile(Symbol root) const;

 private:
  std::unique_ptr<grammar::Rules> rules_;
};

}  // namespace sluice
