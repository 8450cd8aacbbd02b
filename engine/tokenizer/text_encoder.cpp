#include "engine/tokenizer/text_encoder.h"

#include <algorithm>

#include "engine/error.h"
#include "engine/tokenizer/normalizer.h"

namespace sluice {
namespace {

// Far beyond any context, and small enough for 32-bit offsets once spaces are respelled.
constexpr size_t kLongestText = size_t{256} << 20;

PromptText slice(const PromptText& prompt, ByteRange part) {
  PromptText result{prompt.text.substr(part.begin, part.end - part.begin), {}};
  auto range = std::ranges::upper_bound(prompt.untrusted, part.begin, {}, &ByteRange::end);
  for (; range != prompt.untrusted.end() && range->begin < part.end; ++range) {
    result.untrusted.push_back(
        {std::max(range->begin, part.begin) - part.begin, std::min(range->end, part.end) - part.begin});
  }
  return result;
}

// Appends the added tokens in a text, and between them calls encode_gap(range) for what is left.
void encode_around(const AddedTokens& added, const PromptText& prompt, bool parse_special,
                   std::vector<Token>& tokens, const auto& encode_gap) {
  size_t done = 0;
  for (const AddedTokens::Match& match : added.find(prompt, parse_special)) {
    if (match.range.begin > done) encode_gap(ByteRange{done, match.range.begin});
    tokens.push_back(match.token);
    done = match.range.end;
  }
  if (done < prompt.text.size()) encode_gap(ByteRange{done, prompt.text.size()});
}

}  // namespace

TextEncoder::TextEncoder(const Vocabulary& vocabulary)
    : normalizer_(vocabulary.normalizer),
      pre_tokenizer_(vocabulary.pre_tokenizer),
      word_model_(vocabulary.kind == TokenizerKind::word_piece ? WordModel(WordPiece(vocabulary))
                                                               : WordModel(Merger(vocabulary))) {
  for (Token id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    const TokenEntry& entry = vocabulary.tokens[id];
    if (entry.type != TokenType::added && entry.type != TokenType::control) continue;
    (entry.normalized ? normalized_tokens_ : raw_tokens_)
        .add(matched_spelling(entry, normalizer_), id, entry);
  }
}

std::vector<Token> TextEncoder::encode(const PromptText& prompt, bool parse_special) const {
  if (prompt.text.size() > kLongestText) {
    throw InputError("a text of {} bytes is too long to tokenize; the limit is {}", prompt.text.size(),
                     kLongestText);
  }
  std::vector<Token> tokens;
  Merger::Scratch scratch;
  const PreTokenizer::WordSink merge = [&](std::string_view word) {
    if (const auto* merger = std::get_if<Merger>(&word_model_)) {
      merger->encode(word, scratch, tokens);
    } else {
      std::get<WordPiece>(word_model_).encode(word, tokens);
    }
  };

  encode_around(raw_tokens_, prompt, parse_special, tokens, [&](ByteRange raw) {
    const PromptText normalized = normalize(normalizer_, slice(prompt, raw));
    encode_around(normalized_tokens_, normalized, parse_special, tokens, [&](ByteRange plain) {
      const auto text = std::string_view(normalized.text).substr(plain.begin, plain.end - plain.begin);
      pre_tokenizer_.split(text, /*opens_prompt=*/raw.begin == 0 && plain.begin == 0, merge);
    });
  });
  return tokens;
}

}  // namespace sluice
