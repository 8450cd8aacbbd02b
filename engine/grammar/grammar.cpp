#include "engine/grammar/grammar.h"

#include <algorithm>
#include <ranges>

#include "engine/grammar/automaton.h"
#include "engine/grammar/rules.h"
#include "engine/tokenizer/characters.h"

namespace sluice {

using namespace grammar;

namespace {

// Expressions are walked by recursion. What would nest deeper becomes a rule, which is not.
constexpr int kDeepestRegex = 1000;

bool can_nest(const Rules& rules, Symbol symbol) {
  return is_regex(symbol) && rules.regexes.depth(symbol.id) < kDeepestRegex;
}

Regex as_operand(const Rules& rules, Symbol symbol) {
  if (can_nest(rules, symbol)) return symbol.id;
  throw InputError("only regular expressions that nest under {} deep can be intersected or negated",
                   kDeepestRegex);
}

}  // namespace

bool Grammar::matches(std::string_view text) const {
  Rules rules = *rules_;
  Automaton automaton(rules, rules.root);
  State state = automaton.start();
  for (const char byte : text) {
    automaton.start_token();
    state = automaton.after_text(state, {&byte, 1});
  }
  return automaton.is_complete(state);
}

GrammarBuilder::GrammarBuilder() : rules_(std::make_unique<Rules>()) {}
GrammarBuilder::~GrammarBuilder() = default;

Symbol GrammarBuilder::nothing() { return {kNothing}; }

Symbol GrammarBuilder::literal(std::string_view text) {
  if (valid_prefix_size(text) < text.size()) throw InputError("a grammar's text must be valid UTF-8");
  Regexes& regexes = rules_->regexes;
  Regex regex = kEmpty;
  for (const uint8_t byte : std::views::reverse(text)) {
    regex = regexes.concatenation(regexes.bytes({byte, byte}), regex);
  }
  return {regex};
}

Symbol GrammarBuilder::characters(std::vector<CharacterRange> ranges) {
  return {rules_->regexes.spelled(utf8_spellings(std::move(ranges)))};
}

Symbol GrammarBuilder::characters_except(std::vector<CharacterRange> ranges) {
  return characters(other_characters(std::move(ranges)));
}

Symbol GrammarBuilder::any_character() { return {rules_->regexes.any_character()}; }
Symbol GrammarBuilder::any_text() { return repeat(any_character(), 0); }

Symbol GrammarBuilder::text_without(const std::vector<std::string>& markers) {
  std::vector<Symbol> options(markers.size());
  std::ranges::transform(markers, options.begin(),
                         [&](const std::string& marker) { return literal(marker); });
  return complement(sequence({any_text(), choice(options), any_text()}));
}

Symbol GrammarBuilder::text_through(std::string_view marker) {
  const Symbol through = sequence({any_text(), literal(marker)});
  return difference(through, sequence({through, any_character(), any_text()}));
}

Symbol GrammarBuilder::token(Token token) { return rules_->add({.kind = Rule::Kind::token, .token = token}); }

Symbol GrammarBuilder::token_except(Token token) {
  return rules_->add({.kind = Rule::Kind::token_except, .token = token});
}

Symbol GrammarBuilder::sequence(const std::vector<Symbol>& parts) {
  std::vector<Symbol> joined;  // last first, with each run of regular parts as one
  for (const Symbol part : std::views::reverse(parts)) {
    if (is_nothing(part)) return nothing();
    if (!joined.empty() && is_regex(joined.back()) && can_nest(*rules_, part)) {
      joined.back().id = rules_->regexes.concatenation(part.id, joined.back().id);
    } else if (part.id != kEmpty) {
      joined.push_back(part);
    }
  }
  if (joined.size() < 2) return joined.empty() ? Symbol{kEmpty} : joined[0];
  return rules_->add({.kind = Rule::Kind::sequence, .parts = {joined.rbegin(), joined.rend()}});
}

Symbol GrammarBuilder::choice(const std::vector<Symbol>& options) {
  std::vector<Regex> regular;
  std::vector<Symbol> parts;
  for (const Symbol option : options) {
    if (can_nest(*rules_, option)) {
      regular.push_back(option.id);
    } else {
      parts.push_back(option);
    }
  }
  if (const Regex regex = rules_->regexes.choice(regular); regex != kNothing) parts.push_back({regex});
  if (parts.size() < 2) return parts.empty() ? nothing() : parts[0];
  return rules_->add({.kind = Rule::Kind::choice, .parts = std::move(parts)});
}

Symbol GrammarBuilder::repeat(Symbol part, uint32_t min, uint32_t max) {
  if (can_nest(*rules_, part)) return {rules_->regexes.repeat(part.id, min, max)};
  if (min > max) return nothing();
  return rules_->add({.kind = Rule::Kind::repeat, .parts = {part}, .min = min, .max = max});
}

Symbol GrammarBuilder::any_order(const std::vector<Member>& members, Symbol separator, uint32_t min,
                                 uint32_t max) {
  Rule rule{.kind = Rule::Kind::any_order, .min = min, .max = max};
  for (const auto [symbol, occurs] : members) {
    rule.parts.push_back(symbol);
    rule.occurs.push_back(occurs);
  }
  rule.parts.push_back(separator);
  return can_match(rule, [&](Symbol part) { return !is_nothing(part); }) ? rules_->add(std::move(rule))
                                                                         : nothing();
}

Symbol GrammarBuilder::intersection(Symbol left, Symbol right) {
  return {rules_->regexes.intersection(as_operand(*rules_, left), as_operand(*rules_, right))};
}

Symbol GrammarBuilder::difference(Symbol left, Symbol right) {
  return {rules_->regexes.difference(as_operand(*rules_, left), as_operand(*rules_, right))};
}

Symbol GrammarBuilder::declare() { return rules_->add({.kind = Rule::Kind::choice}); }

void GrammarBuilder::define(Symbol rule, Symbol body) {
  rules_->rules.at(rule.id - kFirstRule).parts.push_back(body);
  rules_->analysed = false;
}

bool GrammarBuilder::is_regular(Symbol symbol) const { return is_regex(symbol); }
bool GrammarBuilder::is_nothing(Symbol symbol) const { return symbol.id == kNothing; }

bool GrammarBuilder::matches(Symbol symbol, std::string_view text) {
  if (!is_regex(symbol)) rules_->analyse();
  Automaton automaton(*rules_, symbol);
  return automaton.is_complete(automaton.after_text(automaton.start(), text));
}

void GrammarBuilder::limit_steps(uint32_t steps) { rules_->regexes.budget().limit(steps); }

std::shared_ptr<const Grammar> GrammarBuilder::compile(Symbol root) const {
  auto rules = std::make_shared<Rules>(*rules_);
  rules->analyse();
  if (!rules->productive(root)) throw InputError("the grammar matches no text at all");
  rules->root = root;
  rules->regexes.budget() = Budget(Budget::kForOneToken);
  return std::make_shared<const Grammar>(std::move(rules));
}

}  // namespace sluice
