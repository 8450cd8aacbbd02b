// Turns one word into tokens by WordPiece: again and again, the longest token that starts what is left. A
// word that cannot be spelled so, or is too long, is one unknown token. Any number of threads may share one.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/tokenizer/vocabulary.h"

namespace sluice {

// Starts the spelling of a token that continues a word.
inline constexpr std::string_view kContinuationMark = "##";

// Cuts at white space, and round each punctuation mark, as BERT does.
std::vector<PreTokenizerStep> bert_splits();

class WordPiece {
 public:
  // Throws InputError if the vocabulary has no unknown token.
  explicit WordPiece(const Vocabulary& vocabulary);

  // Appends to `tokens`.
  void encode(std::string_view word, std::vector<Token>& tokens) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, Token, Hash, std::equal_to<>>;

  // Moves the longest token of the table that starts `word` to `tokens`. False if there is none.
  bool take_longest(const Table& table, std::string_view& word, std::vector<Token>& tokens) const;

  Table starts_;
  Table continuations_;       // without their mark
  size_t longest_token_ = 0;  // bytes
  int longest_word_;          // characters
  Token unknown_ = 0;
};

}  // namespace sluice
