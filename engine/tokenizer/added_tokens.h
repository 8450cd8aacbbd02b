// Finds the tokens that are matched whole, before any merging: the leftmost first, and of those the longest.
// The work for each byte of text is bounded by the length of the longest spelling.
#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/tokenizer/prompt_text.h"
#include "engine/tokenizer/vocabulary.h"

namespace sluice {

class AddedTokens {
 public:
  struct Match {
    Token token;
    ByteRange range;  // with any white space that the token swallows
  };

  // `spelling` is what to look for: the entry's own, or its normalised form.
  void add(std::string_view spelling, Token token, const TokenEntry& entry);

  // In order and not overlapping. No marker overlaps an untrusted range.
  std::vector<Match> find(const PromptText& prompt, bool parse_special) const;

 private:
  // A node of the trie of spellings.
  struct Node {
    std::optional<Token> token;  // the one whose spelling ends here
    bool control = false;
    bool marker = false;
    bool strip_left = false;
    bool strip_right = false;
    bool whole_word = false;
  };

  struct Found {
    const Node* node = nullptr;
    size_t end = 0;
  };

  // The longest token allowed at `begin`, where markers must end by `trusted_end`.
  Found longest_at(std::string_view text, size_t begin, size_t trusted_end, bool parse_special) const;

  static size_t edge(size_t node, char byte) { return (node * 256) + static_cast<uint8_t>(byte); }

  std::vector<Node> nodes_{Node{}};              // the root first
  std::unordered_map<size_t, size_t> children_;  // by edge
  std::bitset<256> first_bytes_;
};

}  // namespace sluice
