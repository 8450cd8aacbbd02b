// Small vocabularies for the tests, and ways to look at what they give.
#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tokenizer/tokenizer.h"

namespace sluice::testing {

using Pieces = std::vector<std::string>;

inline Token add_token(Vocabulary& vocabulary, TokenEntry entry) {
  vocabulary.tokens.push_back(std::move(entry));
  return static_cast<Token>(vocabulary.tokens.size()) - 1;
}

// The 256 bytes, with their own values as ids, then a token for each merge.
inline Vocabulary byte_vocabulary(const std::vector<Merge>& merges = {}) {
  Vocabulary vocabulary{.merges = merges};
  for (int byte = 0; byte < 256; ++byte) add_token(vocabulary, {std::string(1, static_cast<char>(byte))});
  for (const Merge& merge : merges) add_token(vocabulary, {merge.left + merge.right});
  return vocabulary;
}

// Set up like Llama 2's: the 256 byte tokens, "<s>", the space mark, and then these.
inline Vocabulary scored_vocabulary(const std::vector<std::pair<std::string, float>>& scores) {
  Vocabulary vocabulary{.kind = TokenizerKind::sentence_piece,
                        .add_bos = true,
                        .normalizer = {Prepend{"▁"}, Replace{" ", "▁"}},
                        .strip_leading_space = true};
  constexpr std::string_view kHex = "0123456789ABCDEF";
  for (int byte = 0; byte < 256; ++byte) {
    add_token(vocabulary, {std::string("<0x") + kHex[byte / 16] + kHex[byte % 16] + '>', TokenType::byte});
  }
  vocabulary.bos = add_token(vocabulary, {"<s>", TokenType::control});
  add_token(vocabulary, {"▁"});
  for (const auto& [spelling, score] : scores) add_token(vocabulary, {spelling, TokenType::normal, score});
  return vocabulary;
}

template <typename Text>
Pieces pieces(const Tokenizer& tokenizer, const Text& text, EncodeOptions options = {}) {
  Pieces result;
  for (const Token token : tokenizer.encode(text, options)) result.emplace_back(tokenizer.piece(token));
  return result;
}

inline std::string random_text(std::mt19937& random, const Pieces& parts, size_t most_parts) {
  std::string text;
  for (size_t count = random() % (most_parts + 1); count > 0; --count) text += parts[random() % parts.size()];
  return text;
}

inline std::string repeated(std::string_view part, size_t count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

}  // namespace sluice::testing
