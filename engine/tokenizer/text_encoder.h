// The way from text to tokens, in the order that Hugging Face's tokenizers take:
//   1. find added tokens in the raw text;
//   2. normalise each stretch between them, and find the added tokens that match normalised text;
//   3. cut each remaining stretch into words;
//   4. turn each word into tokens.
// Only the last step depends on the kind of model.
#pragma once

#include <variant>
#include <vector>

#include "engine/tokenizer/added_tokens.h"
#include "engine/tokenizer/merger.h"
#include "engine/tokenizer/pre_tokenizer.h"
#include "engine/tokenizer/word_piece.h"

namespace sluice {

class TextEncoder {
 public:
  explicit TextEncoder(const Vocabulary& vocabulary);

  std::vector<Token> encode(const PromptText& prompt, bool parse_special) const;

 private:
  using WordModel = std::variant<Merger, WordPiece>;

  AddedTokens raw_tokens_;
  std::vector<NormalizerStep> normalizer_;
  AddedTokens normalized_tokens_;
  PreTokenizer pre_tokenizer_;
  WordModel word_model_;
};

}  // namespace sluice
