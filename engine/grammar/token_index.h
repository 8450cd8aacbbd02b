// A vocabulary, arranged for finding the tokens that a grammar allows. It is immutable, and made once a
// model.
//
// Nearly all tokens are plain (see bytes.h), and inside a string all of those are allowed. They have a trie
// of their own, and masks by length, so that they are admitted without a walk.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/grammar/token_mask.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice::grammar {

// A trie is its nodes in depth-first order. Tokens with the same bytes are siblings.
struct TrieNode {
  uint32_t depth = 0;  // in bytes, less this one
  uint32_t end = 0;    // the index of the first node that is not below this one
  Token token = -1;    // that ends here
  uint8_t byte = 0;
  uint8_t longest = 0;  // the most characters in a token here or below, up to kAnyLength
};

using Trie = std::vector<TrieNode>;

// Stands for every length from this one up.
constexpr int kAnyLength = 17;

struct TokenIndex {
  explicit TokenIndex(Tokenizer source);

  // Control tokens and those that end generation are not text, and are in neither trie.
  bool is_text(Token token) const {
    return !tokenizer.is_control(token) && !tokenizer.ends_generation(token);
  }

  Tokenizer tokenizer;
  Trie plain;
  Trie others;
  std::vector<TokenMask> plain_up_to;  // by a length in characters, from 0 to kAnyLength
  uint32_t longest_piece = 0;          // in bytes, of any token
};

}  // namespace sluice::grammar
