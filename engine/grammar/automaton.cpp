#include "engine/grammar/automaton.h"

#include <algorithm>

namespace sluice::grammar {
namespace {

constexpr size_t kTableSize = 256;
constexpr size_t kMostCachedTables = 8192;

}  // namespace

Automaton::Automaton(Rules& rules, Symbol root)
    : rules_(&rules), parser_(rules), tables_(kTableSize, kNotKnown) {
  finish_state();  // kDead
  parser_.start(root, waits_);
  start_ = finish_state();
}

bool Automaton::is_complete(State state) const {
  return !states_[state].empty() && states_[state].front() == kComplete;  // it sorts first
}

State Automaton::after_text(State state, std::string_view text) {
  for (const char byte : text) state = step(state, byte);
  return state;
}

State Automaton::after_token(State state, Token token, std::string_view text, bool only_by_name) {
  const State as_text = text.empty() ? kDead : after_text(state, text);
  rules_->regexes.budget().spend(states_[state].size() / 2);
  for (const auto& [awaited, then] : states_[state]) {
    if (is_regex(awaited)) continue;
    const Rule& rule = (*rules_)[awaited];
    const bool matches =
        rule.kind == Rule::Kind::token ? rule.token == token : rule.token != token && !only_by_name;
    if (matches) ended_.push_back(then);
  }
  if (ended_.empty()) return as_text;
  waits_.assign(states_[as_text].begin(), states_[as_text].end());
  return finish_state();
}

std::vector<const Rule*> Automaton::awaited_tokens(State state) const {
  std::vector<const Rule*> tokens;
  for (const Wait& wait : states_[state]) {
    if (!is_regex(wait.awaited)) tokens.push_back(&(*rules_)[wait.awaited]);
  }
  return tokens;
}

bool Automaton::is_open_ended(State state) {
  return std::ranges::any_of(states_[state], [&](const Wait& wait) {
    return is_regex(wait.awaited) && rules_->regexes.is_open_ended(wait.awaited.id);
  });
}

State Automaton::within(State state, uint32_t horizon) {
  for (Wait wait : states_[state]) {
    if (is_regex(wait.awaited)) wait.awaited.id = rules_->regexes.within(wait.awaited.id, horizon);
    waits_.push_back(wait);
  }
  return finish_state();
}

void Automaton::start_token() {
  rules_->regexes.budget().start_token();
  rules_->regexes.trim_cache();
  if (tables_.size() < kMostCachedTables * kTableSize) return;
  tables_.resize(kTableSize);
  std::ranges::fill(table_starts_, 0);
}

State Automaton::step(State state, uint8_t byte) {
  Regexes& regexes = rules_->regexes;
  regexes.budget().spend(1 + states_[state].size() / 2);
  for (const auto& [awaited, then] : states_[state]) {
    const Regex rest = is_regex(awaited) ? regexes.derivative(awaited.id, byte) : kNothing;
    if (regexes.nullable(rest)) ended_.push_back(then);
    if (rest != kNothing && rest != kEmpty) waits_.push_back({{rest}, then});
  }
  return waits_.empty() && ended_.empty() ? kDead : finish_state();
}

// One step serves the whole run of bytes that no terminal tells apart.
State Automaton::fill_table(State state, uint8_t byte) {
  const State target = step(state, byte);
  if (table_starts_[state] == 0) {
    rules_->regexes.budget().spend(kTableSize / 8);
    table_starts_[state] = tables_.size();
    tables_.resize(tables_.size() + kTableSize, kNotKnown);
  }
  ByteSet cuts;
  for (const Wait& wait : states_[state]) {
    if (is_regex(wait.awaited)) cuts |= rules_->regexes.cuts(wait.awaited.id);
  }
  const auto table = tables_.begin() + table_starts_[state];
  std::fill(table + cuts.up_to(byte), table + cuts.after(byte), target);
  return target;
}

State Automaton::finish_state() {
  if (!ended_.empty()) parser_.resume(ended_, waits_);
  rules_->regexes.budget().spend(1 + waits_.size());
  sort_unique(waits_);
  const State state = states_.add(waits_);
  table_starts_.resize(states_.size());
  waits_.clear();
  ended_.clear();
  return state;
}

}  // namespace sluice::grammar
