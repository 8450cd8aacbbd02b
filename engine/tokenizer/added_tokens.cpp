#include "engine/tokenizer/added_tokens.h"

#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/special_tokens.h"

namespace sluice {
namespace {

size_t leading_space_size(std::string_view text) {
  size_t size = 0;
  for (Character next; (next = first_character(text.substr(size))).is_space();) size += next.size;
  return size;
}

size_t trailing_space_size(std::string_view text) {
  size_t size = 0;
  for (Character last; (last = last_character(text.substr(0, text.size() - size))).is_space();)
    size += last.size;
  return size;
}

bool is_whole_word(std::string_view text, size_t begin, size_t end) {
  return !last_character(text.substr(0, begin)).is_word_part() &&
         !first_character(text.substr(end)).is_word_part();
}

}  // namespace

void AddedTokens::add(std::string_view spelling, Token token, const TokenEntry& entry) {
  if (spelling.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(spelling[0]));
  size_t node = 0;
  for (const char byte : spelling) {
    const auto [child, is_new] = children_.try_emplace(edge(node, byte), nodes_.size());
    if (is_new) nodes_.emplace_back();
    node = child->second;
  }
  nodes_[node] = {.token = token,
                  .control = entry.type == TokenType::control,
                  .marker = is_marker(entry),
                  .strip_left = entry.strip_left,
                  .strip_right = entry.strip_right,
                  .whole_word = entry.whole_word};
}

std::vector<AddedTokens::Match> AddedTokens::find(const PromptText& prompt, bool parse_special) const {
  std::vector<Match> matches;
  if (first_bytes_.none()) return matches;
  const std::string_view text = prompt.text;
  auto untrusted = prompt.untrusted.begin();  // the first range that has not ended
  size_t done = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, done)) {
    if (!first_bytes_[static_cast<uint8_t>(text[at])]) continue;
    while (untrusted != prompt.untrusted.end() && untrusted->end <= at) ++untrusted;
    const size_t trusted_end = untrusted == prompt.untrusted.end() ? text.size() : untrusted->begin;

    const auto [node, end] = longest_at(text, at, trusted_end, parse_special);
    if (node == nullptr) continue;
    const size_t before = node->strip_left ? trailing_space_size(text.substr(done, at - done)) : 0;
    done = end + (node->strip_right ? leading_space_size(text.substr(end)) : 0);
    matches.push_back({*node->token, {at - before, done}});
  }
  return matches;
}

AddedTokens::Found AddedTokens::longest_at(std::string_view text, size_t begin, size_t trusted_end,
                                           bool parse_special) const {
  Found longest;
  size_t index = 0;
  for (size_t end = begin + 1; end <= text.size(); ++end) {
    const auto child = children_.find(edge(index, text[end - 1]));
    if (child == children_.end()) break;
    index = child->second;
    const Node& node = nodes_[index];
    if (!node.token || (node.control && !parse_special) || (node.marker && end > trusted_end)) continue;
    if (!node.whole_word || is_whole_word(text, begin, end)) longest = {&node, end};
  }
  return longest;
}

}  // namespace sluice
