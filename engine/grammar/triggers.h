// The free part of a reply under a lazy grammar: watches for a trigger, and hands over to the grammar.
//
// A token that completes a word and then strays from the grammar is not allowed, nor is a trigger token with
// which the grammar cannot start. Patterns are not looked ahead for in that way.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/grammar/constraint.h"
#include "engine/grammar/masker.h"

namespace sluice::grammar {

class Triggers {
 public:
  // The masker must outlive this.
  Triggers(const Constraint& constraint, Masker& masker);

  bool empty() const { return words_.empty() && tokens_.empty() && patterns_.empty(); }

  // The grammar's state, if a trigger has now occurred. `text` is the reply so far, and ends with the
  // token's.
  std::optional<State> after(std::string_view text, Token token);
  // The same for a text that is given whole.
  std::optional<State> after_prefill(std::string_view text);

  // The tokens that may follow `text`, which holds no trigger. Valid until the next call.
  const TokenMask& mask(std::string_view text);

 private:
  // These return where the grammar starts, or npos. A word counts if it ends in the last `fresh` bytes.
  size_t find_word(std::string_view text, size_t fresh) const;
  size_t find_pattern(std::string_view text) const;
  std::optional<State> hand_over(std::string_view text, Token token, size_t start);
  std::string_view unfinished_word(std::string_view text) const;

  Masker* masker_;
  std::vector<std::string> words_;
  std::vector<Token> tokens_;
  std::vector<std::shared_ptr<const TriggerPattern>> patterns_;

  std::vector<Token> suspects_;                          // all the tokens that could set off the first two
  std::map<std::string, TokenMask, std::less<>> masks_;  // by unfinished word
};

}  // namespace sluice::grammar
