#include "engine/tokenizer/merge_table.h"

#include <cmath>

#include "engine/files/faults.h"
#include "engine/tokenizer/special_tokens.h"

namespace sluice {
namespace {

uint32_t hash_of(std::string_view spelling) { return std::hash<std::string_view>{}(spelling); }

uint64_t pair_of(Token left, Token right) {
  return (uint64_t{static_cast<uint32_t>(left)} << 32) | static_cast<uint32_t>(right);
}

}  // namespace

MergeTable::MergeTable(const Vocabulary& vocabulary)
    : spellings_(vocabulary.tokens.size()),
      pairs_(vocabulary.merges ? vocabulary.merges->size() : 0),
      by_score_(!vocabulary.merges) {
  entries_.reserve(vocabulary.tokens.size());
  for (const TokenEntry& entry : vocabulary.tokens) {
    if (std::isnan(entry.score)) throw InputError("the score of token {} is not a number", entries_.size());
    const bool reachable =
        entry.type == TokenType::normal || (entry.type == TokenType::added && !is_marker(entry));
    entries_.push_back({entry.spelling, entry.score, reachable});
  }
  // Of two tokens with one spelling, merging gives the normal one.
  for (const bool normal : {true, false}) {
    for (Token id = 0; id < std::ssize(entries_); ++id) {
      if ((vocabulary.tokens[id].type == TokenType::normal) != normal) continue;
      const std::string& spelling = entries_[id].spelling;
      if (any_token_of(spelling) == kNone) spellings_.insert(hash_of(spelling), {hash_of(spelling), id});
    }
  }
  if (!vocabulary.merges) return;
  // From the back: of a merge listed twice, a look-up finds the one inserted first, and the reference the
  // later.
  for (size_t rank = vocabulary.merges->size(); rank-- > 0;) index_merge((*vocabulary.merges)[rank], rank);
}

void MergeTable::index_merge(const Merge& merge, size_t rank) {
  const Token left = any_token_of(merge.left);
  const Token right = any_token_of(merge.right);
  const Token merged = any_token_of(merge.left + merge.right);
  if (left == kNone || right == kNone || merged == kNone) {
    throw InputError("merge {} of {} and {} needs a token that the vocabulary lacks", rank,
                     excerpt(merge.left), excerpt(merge.right));
  }
  if (!entries_[merged].reachable) return;
  const uint64_t pair = pair_of(left, right);
  pairs_.insert(pair, {pair, {static_cast<float>(rank), merged}});
}

Token MergeTable::any_token_of(std::string_view spelling) const {
  const uint32_t hash = hash_of(spelling);
  const auto matches = [&](const SpellingSlot& slot) {
    return slot.hash == hash && entries_[slot.token].spelling == spelling;
  };
  return spellings_.find(hash, matches).token;
}

Token MergeTable::token_of(std::string_view spelling) const {
  const Token token = any_token_of(spelling);
  return token != kNone && entries_[token].reachable ? token : kNone;
}

MergeTable::Rule MergeTable::rule_for(Token left, Token right, std::string_view joined) const {
  if (by_score_) {
    const Token merged = token_of(joined);
    return merged == kNone ? Rule{} : Rule{-entries_[merged].score, merged};
  }
  const uint64_t pair = pair_of(left, right);
  return pairs_.find(pair, [&](const PairSlot& slot) { return slot.pair == pair; }).rule;
}

}  // namespace sluice
