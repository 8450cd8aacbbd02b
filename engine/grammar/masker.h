// Finds the tokens that a state of a grammar allows, by walking the vocabulary's tries with the automaton.
// It serves one reply, so its caches and its budget depend on no other.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/grammar/automaton.h"
#include "engine/grammar/token_index.h"

namespace sluice::grammar {

class Masker {
 public:
  // `preserved` are control tokens that count as text.
  Masker(const Grammar& grammar, std::shared_ptr<const TokenIndex> index, std::vector<Token> preserved);
  Masker(const Masker&) = delete;
  Masker& operator=(const Masker&) = delete;

  Automaton& automaton() { return automaton_; }
  Budget& budget() { return rules_.regexes.budget(); }
  const Tokenizer& tokenizer() const { return index_->tokenizer; }

  // What the token adds to the text that the grammar sees.
  std::string_view text_of(Token token) const;

  // kDead if the token is not allowed.
  State after(State state, Token token);
  // Holds exactly the tokens after which the state is not dead. Valid until the next call.
  const TokenMask& mask(State state);

 private:
  // How many plain characters can follow, whichever they are.
  struct Reach {
    int length = 0;
    bool no_more = false;  // and no plain text is longer
  };

  TokenMask compute_mask(State state);
  void add_special_tokens(State state, TokenMask& mask);
  void walk(const Trie& trie, State state, int admitted_length, TokenMask& mask);
  Reach plain_reach(State state);
  const std::vector<State>& plain_successors(State state);

  Rules rules_;
  Automaton automaton_;
  std::shared_ptr<const TokenIndex> index_;
  std::vector<Token> preserved_;  // ascending

  std::unordered_map<State, TokenMask> masks_;
  std::unordered_map<State, std::vector<State>> successors_;
  std::vector<State> path_;  // by depth in the trie
};

}  // namespace sluice::grammar
