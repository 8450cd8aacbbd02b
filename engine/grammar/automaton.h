// A grammar as a deterministic automaton over bytes, built only as far as it is walked.
//
// A state is a set of terminals, each with what is left of it and what the parser does after it. A terminal
// that can end does so and also goes on, so nothing is greedy. States are numbers and stay valid: to go back
// to an earlier place is to keep its number. Every state but kDead can be completed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/grammar/parser.h"

namespace sluice::grammar {

using State = uint32_t;

constexpr State kDead = 0;

// Any method throws InputError when the rules' budget runs out. The automaton is of no use after that.
class Automaton {
 public:
  // The rules have been analysed, and outlive the automaton, which adds derivatives to them.
  Automaton(Rules& rules, Symbol root);

  State start() const { return start_; }
  bool is_complete(State state) const;

  // For the many steps that a mask takes. It keeps a table for each state that it leaves.
  State next(State state, uint8_t byte) {
    const State known = tables_[table_starts_[state] + byte];
    return known != kNotKnown ? known : fill_table(state, byte);
  }

  State after_text(State state, std::string_view text);
  // The token may match a token symbol, though with `only_by_name` not one that negates another token. Its
  // `text`, unless empty, may match as such.
  State after_token(State state, Token token, std::string_view text, bool only_by_name = false);
  std::vector<const Rule*> awaited_tokens(State state) const;

  // As those of Regexes.
  bool is_open_ended(State state);
  State within(State state, uint32_t horizon);

  // Renews the budget, and frees caches that have grown large.
  void start_token();

 private:
  static constexpr State kNotKnown = ~State{0};

  State step(State state, uint8_t byte);
  State fill_table(State state, uint8_t byte);
  State finish_state();

  Rules* rules_;
  Parser parser_;
  ListSet<Wait> states_;  // each sorted
  State start_ = kDead;

  std::vector<State> tables_;           // 256 for each table; the first table knows nothing
  std::vector<uint32_t> table_starts_;  // by state

  std::vector<Wait> waits_;  // the state being made
  std::vector<Item> ended_;  // and what follows the terminals that have just ended
};

}  // namespace sluice::grammar
