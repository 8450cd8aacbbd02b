#include "engine/tokenizer/merger.h"

#include <algorithm>

#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/spellings.h"

namespace sluice {
namespace {

constexpr Token kNone = MergeTable::kNone;

// Calls visit(position) for each space mark but one at the very start.
void for_each_inner_space(std::string_view text, const auto& visit) {
  for (size_t at = text.find(kSpaceMark, 1); at != std::string_view::npos;
       at = text.find(kSpaceMark, at + 1)) {
    visit(at);
  }
}

}  // namespace

Merger::Merger(const Vocabulary& vocabulary)
    : table_(vocabulary),
      from_bytes_(vocabulary.kind == TokenizerKind::byte_level_bpe),
      unknown_(vocabulary.unknown),
      fuse_unknown_(vocabulary.fuse_unknown),
      encodes_whole_(vocabulary.tokens.size()) {
  for (int byte = 0; byte < 256; ++byte) {
    single_bytes_[byte] = table_.token_of(std::string(1, static_cast<char>(byte)));
  }
  fallback_bytes_.fill(kNone);
  for (Token id = 0; const TokenEntry& entry : vocabulary.tokens) {
    const std::optional<uint8_t> byte = named_byte(entry.spelling);
    if (byte && entry.type == TokenType::byte) fallback_bytes_[*byte] = id;
    encodes_whole_[id++].store(vocabulary.ignore_merges, std::memory_order_relaxed);
  }
  if (!from_bytes_ && !vocabulary.ignore_merges && table_.token_of(kSpaceMark) != kNone)
    find_cuts(vocabulary);
}

void Merger::find_cuts(const Vocabulary& vocabulary) {
  cut_after_.set();
  for (const TokenEntry& entry : vocabulary.tokens) {
    for_each_inner_space(entry.spelling,
                         [&](size_t at) { cut_after_.reset(static_cast<uint8_t>(entry.spelling[at - 1])); });
  }
}

void Merger::encode(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const {
  size_t start = 0;
  if (cut_after_.any()) {
    for_each_inner_space(word, [&](size_t at) {
      if (!cut_after_[static_cast<uint8_t>(word[at - 1])]) return;
      encode_part(word.substr(start, at - start), scratch, tokens);
      start = at;
    });
  }
  encode_part(word.substr(start), scratch, tokens);
}

void Merger::encode_part(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const {
  const Token whole = table_.token_of(word);
  if (whole != kNone && encodes_whole_[whole].load(std::memory_order_relaxed)) {
    tokens.push_back(whole);
    return;
  }
  const size_t count = tokens.size();
  start_symbols(word, scratch.symbols);
  merge_symbols(word, scratch);
  write_tokens(word, scratch.symbols, tokens);
  if (tokens.size() == count + 1 && tokens.back() == whole) {
    encodes_whole_[whole].store(true, std::memory_order_relaxed);
  }
}

void Merger::start_symbols(std::string_view word, std::vector<Symbol>& symbols) const {
  // The reference leaves out a byte that has no token before merging, so that its neighbours may merge.
  const bool skips_missing = from_bytes_ && !unknown_ && !table_.merges_by_score();
  symbols.clear();
  symbols.reserve(word.size());
  for (uint32_t begin = 0, size = 0; begin < word.size(); begin += size) {
    const auto byte = static_cast<uint8_t>(word[begin]);
    size = from_bytes_ ? 1 : first_character(word.substr(begin)).size;
    const Token token = size == 1 ? single_bytes_[byte] : table_.token_of(word.substr(begin, size));
    if (token == kNone && skips_missing && fallback_bytes_[byte] == kNone) continue;
    const auto index = static_cast<int32_t>(symbols.size());
    symbols.push_back({token, index - 1, index + 1, begin, begin + size});
  }
}

void Merger::merge_symbols(std::string_view word, Scratch& scratch) const {
  std::vector<Symbol>& symbols = scratch.symbols;
  std::vector<Candidate>& heap = scratch.heap;
  const auto count = static_cast<int32_t>(symbols.size());
  const auto propose = [&](int32_t index) {
    if (index < 0 || symbols[index].next == count) return;
    const Symbol& left = symbols[index];
    const Symbol& right = symbols[left.next];
    const auto rule =
        table_.rule_for(left.token, right.token, word.substr(left.begin, right.end - left.begin));
    if (rule.merged == kNone) return;
    heap.push_back({rule.rank, index, right.end, rule.merged});
    std::push_heap(heap.begin(), heap.end(), std::greater{});
  };

  for (int32_t index = 0; index < count; ++index) propose(index);
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), std::greater{});
    const Candidate best = heap.back();
    heap.pop_back();
    Symbol& left = symbols[best.left];
    if (left.begin == left.end || left.next == count || symbols[left.next].end != best.end) continue;

    Symbol& right = symbols[left.next];
    left = {best.merged, left.previous, right.next, left.begin, right.end};
    right.end = right.begin;
    if (left.next < count) symbols[left.next].previous = best.left;
    propose(left.previous);
    propose(best.left);
  }
}

void Merger::write_tokens(std::string_view word, const std::vector<Symbol>& symbols,
                          std::vector<Token>& tokens) const {
  bool after_unknown = false;
  for (size_t index = 0; index < symbols.size(); index = symbols[index].next) {
    const Symbol& symbol = symbols[index];
    if (symbol.token != kNone) tokens.push_back(symbol.token);
    const bool unknown =
        symbol.token == kNone && !write_bytes(word.substr(symbol.begin, symbol.end - symbol.begin), tokens);
    if (unknown && unknown_ && !(fuse_unknown_ && after_unknown)) tokens.push_back(*unknown_);
    after_unknown = unknown;
  }
}

// Writes nothing, and says so, unless every byte has a token.
bool Merger::write_bytes(std::string_view character, std::vector<Token>& tokens) const {
  const auto token_of = [&](char byte) { return fallback_bytes_[static_cast<uint8_t>(byte)]; };
  if (std::ranges::count(character, kNone, token_of) > 0) return false;
  std::ranges::transform(character, std::back_inserter(tokens), token_of);
  return true;
}

}  // namespace sluice
