#include "engine/grammar/triggers.h"

#include <algorithm>

#include "engine/grammar/trigger_pattern.h"

namespace sluice::grammar {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMostCachedMasks = 64;

}  // namespace

Triggers::Triggers(const Constraint& constraint, Masker& masker)
    : masker_(&masker),
      words_(constraint.trigger_words),
      tokens_(constraint.trigger_tokens),
      patterns_(constraint.trigger_patterns) {
  if (empty()) return;
  ByteSet last_bytes;
  for (const std::string& word : words_) {
    if (word.empty()) throw InputError("a grammar's trigger word must not be empty");
    last_bytes.add(static_cast<uint8_t>(word.back()));
  }
  sort_unique(tokens_);
  for (Token token = 0; token < masker.tokenizer().size(); ++token) {
    if (std::ranges::binary_search(tokens_, token) ||
        std::ranges::any_of(masker.text_of(token), [&](uint8_t byte) { return last_bytes.has(byte); })) {
      suspects_.push_back(token);
    }
  }
}

std::optional<State> Triggers::after(std::string_view text, Token token) {
  const size_t word = find_word(text, masker_->text_of(token).size());
  return hand_over(text, token, std::min(word, find_pattern(text)));
}

std::optional<State> Triggers::after_prefill(std::string_view text) {
  const size_t start = empty() ? 0 : std::min(find_word(text, text.size()), find_pattern(text));
  if (start == kNowhere) return std::nullopt;
  return masker_->automaton().after_text(masker_->automaton().start(), text.substr(start));
}

const TokenMask& Triggers::mask(std::string_view text) {
  const std::string_view unfinished = unfinished_word(text);
  if (const auto cached = masks_.find(unfinished); cached != masks_.end()) return cached->second;
  if (masks_.size() >= kMostCachedMasks) masks_.clear();

  masker_->budget().spend(suspects_.size() * (1 + words_.size() / 2));
  TokenMask mask(masker_->tokenizer().size(), true);
  std::string longer;
  for (const Token token : suspects_) {
    const std::string_view piece = masker_->text_of(token);
    longer.assign(unfinished).append(piece);
    if (hand_over(longer, token, find_word(longer, piece.size())) == kDead) mask.set(token, false);
  }
  return masks_.emplace(unfinished, std::move(mask)).first->second;
}

size_t Triggers::find_word(std::string_view text, size_t fresh) const {
  size_t start = kNowhere;
  for (const std::string& word : words_) {
    start = std::min(start, text.find(word, text.size() - std::min(text.size(), fresh + word.size() - 1)));
  }
  return start;
}

size_t Triggers::find_pattern(std::string_view text) const {
  size_t start = kNowhere;
  for (const auto& pattern : patterns_) {
    start = std::min(start, pattern->find(text, masker_->budget()).value_or(kNowhere));
  }
  return start;
}

std::optional<State> Triggers::hand_over(std::string_view text, Token token, size_t start) {
  const size_t token_start = text.size() - masker_->text_of(token).size();
  if (std::ranges::binary_search(tokens_, token)) start = std::min(start, token_start);
  if (start == kNowhere) return std::nullopt;
  Automaton& automaton = masker_->automaton();
  if (start > token_start) return automaton.after_text(automaton.start(), text.substr(start));
  return masker_->after(automaton.after_text(automaton.start(), text.substr(start, token_start - start)),
                        token);
}

// The longest end of the text with which a word starts.
std::string_view Triggers::unfinished_word(std::string_view text) const {
  size_t longest = 0;
  for (const std::string_view word : words_) {
    for (size_t size = word.size() - 1; size > longest; --size) {
      if (text.ends_with(word.substr(0, size))) longest = size;
    }
  }
  return text.substr(text.size() - longest);
}

}  // namespace sluice::grammar
