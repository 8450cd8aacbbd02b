// Sets of bytes, and the bytes that spell a set of characters in UTF-8.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "engine/grammar/grammar.h"

namespace sluice::grammar {

constexpr char32_t kLastCharacter = 0x10FFFF;

class ByteSet {
 public:
  void add(int byte) { words_[byte / 64] |= uint64_t{1} << (byte % 64); }
  bool has(int byte) const { return (words_[byte / 64] >> (byte % 64) & 1) != 0; }

  void operator|=(const ByteSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }

  // The least member above `byte`, or 256.
  int after(int byte) const {
    for (int from = byte + 1; from < 256; from = (from | 63) + 1) {
      if (const uint64_t rest = words_[from / 64] >> (from % 64)) return from + std::countr_zero(rest);
    }
    return 256;
  }

  // The greatest member up to `byte`, or 0.
  int up_to(int byte) const {
    for (int from = byte; from >= 0; from = (from & ~63) - 1) {
      if (const uint64_t rest = words_[from / 64] << (63 - from % 64)) return from - std::countl_zero(rest);
    }
    return 0;
  }

 private:
  std::array<uint64_t, 4> words_{};
};

struct ByteRun {
  uint8_t first = 0;
  uint8_t last = 0;
};

// One byte from each run in turn.
using Spelling = std::vector<ByteRun>;

// The characters that none of the ranges holds, ascending.
std::vector<CharacterRange> other_characters(std::vector<CharacterRange> ranges);

// Together, exactly the valid encodings of the characters.
std::vector<Spelling> utf8_spellings(std::vector<CharacterRange> ranges);

// "Plain" characters are those that stand for themselves in a JSON string. Most tokens have no others.
const std::vector<Spelling>& plain_spellings();
constexpr bool is_plain(int32_t code) { return code >= ' ' && code != '"' && code != '\\' && code != 0x7F; }

}  // namespace sluice::grammar
