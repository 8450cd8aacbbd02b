// Turns one word into tokens by byte-pair encoding: of all neighbours that may merge, the best-ranked do, the
// leftmost first, until none can. A heap makes that O(n log n). Any number of threads may share one.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <string_view>
#include <vector>

#include "engine/tokenizer/merge_table.h"

namespace sluice {

class Merger {
  // A stretch of the word, in a doubly linked list. A symbol that has merged into its left neighbour is
  // empty.
  struct Symbol {
    Token token;
    int32_t previous;  // -1 for the first
    int32_t next;      // the number of symbols, for the last
    uint32_t begin;    // bytes
    uint32_t end;
  };

  // A merge of the symbol `left` with its next. It is stale unless that next still ends at `end`.
  struct Candidate {
    float rank;
    int32_t left;
    uint32_t end;
    Token merged;

    bool operator>(const Candidate& other) const {
      return rank != other.rank ? rank > other.rank : left > other.left;
    }
  };

 public:
  // Working memory, which a caller keeps from word to word.
  struct Scratch {
    std::vector<Symbol> symbols;
    std::vector<Candidate> heap;
  };

  // Throws InputError if the vocabulary contradicts itself.
  explicit Merger(const Vocabulary& vocabulary);

  // Appends to `tokens`. The word must be shorter than 2 GiB.
  void encode(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const;

 private:
  void find_cuts(const Vocabulary& vocabulary);
  void encode_part(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const;
  void start_symbols(std::string_view word, std::vector<Symbol>& symbols) const;
  void merge_symbols(std::string_view word, Scratch& scratch) const;
  void write_tokens(std::string_view word, const std::vector<Symbol>& symbols,
                    std::vector<Token>& tokens) const;
  bool write_bytes(std::string_view character, std::vector<Token>& tokens) const;

  MergeTable table_;
  bool from_bytes_;  // merging starts from bytes, not from characters
  std::optional<Token> unknown_;
  bool fuse_unknown_;
  std::array<Token, 256> single_bytes_{};    // the token that a byte spells alone
  std::array<Token, 256> fallback_bytes_{};  // the token "<0x..>"
  // The bytes that no token has before a space mark. A word can be cut there without changing its tokens,
  // which matters since SentencePiece takes a whole text as one word.
  std::bitset<256> cut_after_;
  // By id: the token's spelling is known to encode as that token alone, as most words of a text do. Learnt as
  // words are met, since finding it for every token would slow loading. It never changes a result.
  mutable std::vector<std::atomic<bool>> encodes_whole_;
};

}  // namespace sluice
