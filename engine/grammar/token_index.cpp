#include "engine/grammar/token_index.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "engine/grammar/bytes.h"
#include "engine/tokenizer/characters.h"

namespace sluice::grammar {
namespace {

struct Entry {
  std::string_view piece;
  Token token = 0;
  uint8_t length = kAnyLength;
};

// In characters, if they are all whole and plain.
std::optional<uint8_t> plain_length(std::string_view piece) {
  int length = 0;
  for (; !piece.empty(); ++length) {
    const Character character = first_character(piece);
    if (!is_plain(character.code)) return std::nullopt;
    piece.remove_prefix(character.size);
  }
  return std::min(length, kAnyLength);
}

Trie make_trie(std::vector<Entry> entries) {
  std::ranges::sort(entries, {}, &Entry::piece);
  Trie trie;
  std::vector<uint32_t> path;  // the nodes of the previous piece
  std::string_view previous;
  for (const auto& [piece, token, length] : entries) {
    const size_t shared = std::ranges::mismatch(piece, previous).in1 - piece.begin();
    path.resize(std::min(shared, piece.size() - 1));
    while (path.size() < piece.size()) {
      const auto depth = static_cast<uint32_t>(path.size());
      path.push_back(trie.size());
      trie.push_back({.depth = depth, .byte = static_cast<uint8_t>(piece[depth])});
    }
    trie.back().token = token;
    for (const uint32_t node : path) {
      trie[node].end = trie.size();
      trie[node].longest = std::max(trie[node].longest, length);
    }
    previous = piece;
  }
  return trie;
}

}  // namespace

TokenIndex::TokenIndex(Tokenizer source)
    : tokenizer(std::move(source)), plain_up_to(kAnyLength + 1, TokenMask(tokenizer.size(), false)) {
  std::vector<Entry> plain_entries;
  std::vector<Entry> other_entries;
  for (Token token = 0; token < tokenizer.size(); ++token) {
    const std::string_view piece = tokenizer.piece(token);
    longest_piece = std::max<uint32_t>(longest_piece, piece.size());
    if (piece.empty() || !is_text(token)) continue;
    if (const std::optional<uint8_t> length = plain_length(piece)) {
      plain_entries.push_back({piece, token, *length});
      for (int limit = *length; limit <= kAnyLength; ++limit) plain_up_to[limit].allow(token);
    } else {
      other_entries.push_back({piece, token});
    }
  }
  plain = make_trie(std::move(plain_entries));
  others = make_trie(std::move(other_entries));
}

}  // namespace sluice::grammar
