#include "engine/tokenizer/word_piece.h"

#include <algorithm>

#include "engine/error.h"

namespace sluice {

std::vector<PreTokenizerStep> bert_splits() {
  // ASCII's symbols, and what was punctuation in Unicode 8, by which the `tokenizers` package goes.
  const std::string punctuation =
      R"([\p{P}!-/:-@\[-`{-~\x{166D}\x{111C9}](?<![\x{61D}\x{9FD}-\x{A76}\x{C77}-\x{C84}\x{1B7D}\x{1B7E})"
      R"(\x{2E43}-\x{2E5D}\x{10EAD}-\x{10F89}\x{1144B}-\x{1145D}\x{11660}-\x{116B9}\x{1183B}-\x{11FFF})"
      R"(\x{12FF1}\x{12FF2}\x{16E97}-\x{16FE2}\x{1E95E}\x{1E95F}]))";
  return {Split{R"(\s+)", SplitBehavior::removed}, Split{punctuation}};
}

WordPiece::WordPiece(const Vocabulary& vocabulary) : longest_word_(vocabulary.longest_word) {
  if (!vocabulary.unknown) throw InputError("a WordPiece tokenizer needs an unknown token, and has none");
  unknown_ = *vocabulary.unknown;
  for (Token id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    if (vocabulary.tokens[id].type != TokenType::normal) continue;
    const std::string& spelling = vocabulary.tokens[id].spelling;
    starts_[spelling] = id;
    if (spelling.starts_with(kContinuationMark))
      continuations_[spelling.substr(kContinuationMark.size())] = id;
    longest_token_ = std::max(longest_token_, spelling.size());
  }
}

bool WordPiece::take_longest(const Table& table, std::string_view& word, std::vector<Token>& tokens) const {
  for (size_t size = std::min(word.size(), longest_token_); size > 0; --size) {
    const auto found = table.find(word.substr(0, size));
    if (found == table.end()) continue;
    tokens.push_back(found->second);
    word.remove_prefix(size);
    return true;
  }
  return false;
}

void WordPiece::encode(std::string_view word, std::vector<Token>& tokens) const {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0) != 0x80; };
  const size_t before = tokens.size();
  bool known = std::ranges::count_if(word, starts_character) <= longest_word_;
  while (known && !word.empty())
    known = take_longest(tokens.size() == before ? starts_ : continuations_, word, tokens);
  if (known) return;
  tokens.resize(before);
  tokens.push_back(unknown_);
}

}  // namespace sluice
