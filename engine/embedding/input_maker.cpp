#include "engine/embedding/input_maker.h"

#include <algorithm>
#include <limits>

namespace sluice {
namespace {

constexpr std::string_view kQuery = "{query}";
constexpr std::string_view kDocument = "{document}";

size_t count(std::optional<Token> marker) { return marker ? 1 : 0; }

}  // namespace

InputMaker::InputMaker(const Tokenizer& tokenizer, std::optional<int> longest)
    : tokenizer_(&tokenizer),
      opening_(tokenizer.opening()),
      closing_(tokenizer.closing()),
      longest_(longest) {}

size_t InputMaker::room(size_t markers) const {
  if (!longest_) return std::numeric_limits<size_t>::max();
  return std::max<size_t>(*longest_, markers) - markers;
}

bool InputMaker::is_marked(const std::vector<Token>& tokens) const {
  return (opening_ || closing_) && !tokens.empty() && (!opening_ || tokens.front() == opening_) &&
         (!closing_ || tokens.back() == closing_);
}

EmbeddingInput InputMaker::single(std::vector<Token> tokens) const {
  if (!tokens.empty() && tokens.front() == opening_) tokens.erase(tokens.begin());
  if (!tokens.empty() && tokens.back() == closing_) tokens.pop_back();
  tokens.resize(std::min(tokens.size(), room(count(opening_) + count(closing_))));
  if (opening_) tokens.insert(tokens.begin(), *opening_);
  if (closing_) tokens.push_back(*closing_);
  return {.tokens = std::move(tokens)};
}

EmbeddingInput InputMaker::pair(std::span<const Token> query, std::span<const Token> document) const {
  const size_t both = room(count(opening_) + 2 * count(closing_));
  const bool query_is_longer = query.size() > document.size();
  std::span<const Token>& shorter = query_is_longer ? document : query;
  std::span<const Token>& longer = query_is_longer ? query : document;
  shorter = shorter.first(std::min(shorter.size(), both / 2));
  longer = longer.first(std::min(longer.size(), both - shorter.size()));

  EmbeddingInput input{.second_segment = static_cast<int>(document.size() + count(closing_))};
  if (opening_) input.tokens.push_back(*opening_);
  for (const std::span<const Token> text : {query, document}) {
    input.tokens.insert(input.tokens.end(), text.begin(), text.end());
    if (closing_) input.tokens.push_back(*closing_);
  }
  return input;
}

EmbeddingInput InputMaker::filled(std::string_view prompt, std::string_view query,
                                  std::string_view document) const {
  PromptText result;
  while (!prompt.empty()) {
    const bool is_query = prompt.starts_with(kQuery);
    if (is_query || prompt.starts_with(kDocument)) {
      const size_t begin = result.text.size();
      result.text += is_query ? query : document;
      if (result.text.size() > begin) result.untrusted.push_back({begin, result.text.size()});
      prompt.remove_prefix((is_query ? kQuery : kDocument).size());
    } else {
      result.text += prompt.front();
      prompt.remove_prefix(1);
    }
  }
  return {.tokens = tokenizer_->encode(result)};
}

}  // namespace sluice
