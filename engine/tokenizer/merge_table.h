// The vocabulary, indexed for merging. It answers only with tokens that plain text may yield, so no sequence
// of merges can spell its way to a marker.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tokenizer/probe_table.h"
#include "engine/tokenizer/vocabulary.h"

namespace sluice {

class MergeTable {
 public:
  // Stands for "no token" in the tables and loops of merging, where an optional would double the size.
  static constexpr Token kNone = -1;

  struct Rule {
    float rank = 0;  // the lowest merges first
    Token merged = kNone;
  };

  // Throws InputError if a merge names a token that the vocabulary lacks.
  explicit MergeTable(const Vocabulary& vocabulary);

  Token token_of(std::string_view spelling) const;
  // How two neighbours merge. `joined` is their text; either may be kNone.
  Rule rule_for(Token left, Token right, std::string_view joined) const;
  bool merges_by_score() const { return by_score_; }

 private:
  struct Entry {
    std::string spelling;
    float score;
    bool reachable;
  };
  struct SpellingSlot {
    uint32_t hash = 0;
    Token token = kNone;
    bool empty() const { return token == kNone; }
  };
  struct PairSlot {
    uint64_t pair = 0;
    Rule rule;
    bool empty() const { return rule.merged == kNone; }
  };

  void index_merge(const Merge& merge, size_t rank);
  Token any_token_of(std::string_view spelling) const;  // reachable or not

  std::vector<Entry> entries_;  // by id
  ProbeTable<SpellingSlot> spellings_;
  ProbeTable<PairSlot> pairs_;
  bool by_score_;
};

}  // namespace sluice
