// Holds one reply to its constraint: says which tokens may come next, and follows those that do.
//
// A copy is a place to go back to, and costs a pointer and an integer (and, before a trigger, the text so
// far). Copies share their caches, so they belong to one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/grammar/constraint.h"
#include "engine/grammar/token_mask.h"

namespace sluice {

class Tokenizer;

namespace grammar {
struct TokenIndex;
}

// Any method throws InputError if the grammar takes too much work or memory. The matcher and its copies are
// of no use after that.
class Matcher {
 public:
  // The constraint has a grammar. `preserved` are control tokens that count as text.
  Matcher(const Constraint& constraint, const std::vector<Token>& preserved,
          std::shared_ptr<const grammar::TokenIndex> index);

  // Exactly the tokens after which the reply can still be completed. Valid until the next call on any copy.
  const TokenMask& allowed();
  // Throws InputError for a token that leaves the grammar.
  void accept(Token token);
  // Whether the reply may end here.
  bool is_complete() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::optional<uint32_t> state_;  // of the automaton; absent before the trigger
  std::string free_text_;          // the reply, until the trigger
};

// Makes the matchers for one vocabulary, on any thread. The first one pays for indexing it.
class MatcherFactory {
 public:
  // The tokenizer must outlive the factory.
  explicit MatcherFactory(const Tokenizer& tokenizer) : tokenizer_(&tokenizer) {}

  Matcher make(const Constraint& constraint, const std::vector<Token>& preserved = {});

 private:
  const Tokenizer* tokenizer_;
  std::once_flag indexed_;
  std::shared_ptr<const grammar::TokenIndex> index_;
};

}  // namespace sluice
