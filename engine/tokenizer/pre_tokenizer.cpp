#include "engine/tokenizer/pre_tokenizer.h"

#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/linear_splits.h"
#include "engine/tokenizer/spellings.h"

namespace sluice {
namespace {

// Calls visit(range, is_match) for the matches in a text and the gaps between them, in order.
template <typename Visit>
void for_each_segment(const Pattern& pattern, std::string_view text, const Visit& visit) {
  size_t done = 0;
  for (size_t from = 0; from < text.size();) {
    const std::optional<ByteRange> match = pattern.find(text, from);
    if (!match) break;
    if (match->begin > done) visit({done, match->begin}, false);
    visit(*match, true);
    from = done = match->end;
    if (match->begin == match->end) from += first_character(text.substr(from)).size;
  }
  if (done < text.size()) visit({done, text.size()}, false);
}

// Whether two neighbouring segments belong to one piece.
bool joins(SplitBehavior behavior, bool left_is_match, bool right_is_match) {
  switch (behavior) {
    case SplitBehavior::merged_with_previous: return !left_is_match && right_is_match;
    case SplitBehavior::merged_with_next: return left_is_match && !right_is_match;
    case SplitBehavior::contiguous: return left_is_match == right_is_match;
    default: return false;
  }
}

}  // namespace

PreTokenizer::PreTokenizer(std::span<const PreTokenizerStep> steps) {
  for (const PreTokenizerStep& step : steps) {
    if (const auto* published = std::get_if<Split>(&step)) {
      for (const Split& split : linear_splits(*published)) {
        steps_.emplace_back(Splitter{Pattern(split.pattern), split.behavior, split.invert});
      }
    } else if (const auto* spaces = std::get_if<MarkSpaces>(&step)) {
      steps_.emplace_back(*spaces);
    } else if (&step != &steps.back()) {  // as the last step, spelling bytes would only be undone
      steps_.emplace_back(SpellBytes{});
    }
  }
}

void PreTokenizer::split(std::string_view text, bool opens_prompt, const WordSink& sink) const {
  run(0, {text, opens_prompt, valid_prefix_size(text) == text.size(), false}, sink);
}

void PreTokenizer::run(size_t step, Piece piece, const WordSink& sink) const {
  if (piece.text.empty()) return;
  if (step < steps_.size()) {
    std::visit([&](const auto& chosen) { apply(chosen, step, piece, sink); }, steps_[step]);
  } else if (piece.in_alphabet) {
    sink(from_byte_alphabet(piece.text));
  } else {
    sink(piece.text);
  }
}

void PreTokenizer::apply(const Splitter& splitter, size_t step, Piece piece, const WordSink& sink) const {
  if (!piece.valid) {
    split_at_stray_bytes(step, piece, sink);
    return;
  }
  size_t start = 0;  // of the piece being gathered
  bool after_match = false;
  for_each_segment(splitter.pattern, piece.text, [&](ByteRange segment, bool matched) {
    const bool is_match = matched != splitter.invert;
    if (!joins(splitter.behavior, after_match, is_match)) {
      run(step + 1, piece.part(start, segment.begin), sink);
      start = is_match && splitter.behavior == SplitBehavior::removed ? segment.end : segment.begin;
    }
    after_match = is_match;
  });
  run(step + 1, piece.part(start, piece.text.size()), sink);
}

void PreTokenizer::apply(const MarkSpaces& spaces, size_t step, Piece piece, const WordSink& sink) const {
  std::string marked = replace_all(piece.text, " ", spaces.mark);
  const bool wants_prefix = spaces.prefix == SpacePrefix::every_word ||
                            (spaces.prefix == SpacePrefix::first_word && piece.opens_prompt);
  if (wants_prefix && !marked.starts_with(spaces.mark)) marked.insert(0, spaces.mark);
  piece.text = marked;
  run(step + 1, piece, sink);
}

void PreTokenizer::apply(const SpellBytes& /*spell*/, size_t step, Piece piece, const WordSink& sink) const {
  const std::string spelled = to_byte_alphabet(piece.text);
  run(step + 1, {spelled, piece.opens_prompt, true, true}, sink);
}

void PreTokenizer::split_at_stray_bytes(size_t step, Piece piece, const WordSink& sink) const {
  const std::string_view text = piece.text;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const size_t stray = begin + valid_prefix_size(text.substr(begin));
    end = stray;
    while (end < text.size() && !first_character(text.substr(end)).valid()) ++end;

    Piece valid_part = piece.part(begin, stray);
    valid_part.valid = true;
    run(step, valid_part, sink);
    run(step + 1, piece.part(stray, end), sink);
  }
}

}  // namespace sluice
