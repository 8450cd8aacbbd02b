#include "engine/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "engine/tokenizer/bert_characters.h"
#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

// Copies a text, with replacements that are given from left to right.
class Rewriter {
 public:
  explicit Rewriter(const PromptText& source) : source_(source), result_{{}, source.untrusted} {
    result_.text.reserve(source.text.size());
  }

  void replace(ByteRange old, std::string_view replacement) {
    result_.text.append(source_.text, copied_, old.begin - copied_);
    const size_t start = result_.text.size();
    result_.text.append(replacement);
    copied_ = old.end;

    // A range that touches the old text grows to cover all of its replacement.
    std::vector<ByteRange>& ranges = result_.untrusted;
    for (; moved_begins_ < ranges.size() && ranges[moved_begins_].begin < old.end; ++moved_begins_) {
      size_t& begin = ranges[moved_begins_].begin;
      begin = start - (old.begin - std::min(begin, old.begin));
    }
    for (; moved_ends_ < ranges.size() && ranges[moved_ends_].end <= old.end; ++moved_ends_) {
      size_t& end = ranges[moved_ends_].end;
      end = end <= old.begin ? start - (old.begin - end) : result_.text.size();
    }
  }

  PromptText finish() {
    replace({source_.text.size(), source_.text.size()}, "");
    return std::move(result_);
  }

 private:
  const PromptText& source_;
  PromptText result_;
  size_t copied_ = 0;  // bytes of the source
  size_t moved_begins_ = 0;
  size_t moved_ends_ = 0;
};

int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

// utf8proc_NFC would do, but it takes quadratic time to order a long run of marks.
std::string composed(std::string_view text) {
  std::vector<int32_t> codes;
  while (!text.empty()) {
    const Character character = first_character(text);
    std::array<int32_t, 4> parts{};  // the longest canonical decomposition
    const auto count =
        utf8proc_decompose_char(character.code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(character.size);
  }
  const auto is_mark = [](int32_t code) { return combining_class(code) != 0; };
  for (auto marks = codes.begin(); marks != codes.end();) {
    marks = std::find_if(marks, codes.end(), is_mark);
    const auto end = std::find_if_not(marks, codes.end(), is_mark);
    std::ranges::stable_sort(marks, end, {}, combining_class);
    marks = end;
  }
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), kOptions));

  std::string result;
  for (const int32_t code : codes) append_character(result, code);
  return result;
}

// Whether composition is sure to keep a character apart from the one before it, and unchanged when alone.
// This is so of everything below the combining marks, and of the common Chinese and Korean characters.
bool is_stable(Character character) {
  const int32_t code = character.code;
  if (code == 0x11A7) return true;  // a vowel that utf8proc 2.8 would swallow after a Hangul syllable
  return code < 0x300 || (code >= 0x4E00 && code <= 0x9FFF) || (code >= 0xAC00 && code <= 0xD7A3);
}

void apply_step(const Compose& /*step*/, std::string_view text, Rewriter& rewriter) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const Character first = first_character(text.substr(begin));
    end = begin + first.size;
    if (!first.valid()) continue;
    for (Character next; !is_stable(next = first_character(text.substr(end)));) end += next.size;
    if (end == begin + first.size && is_stable(first)) continue;

    const std::string_view run = text.substr(begin, end - begin);
    if (const std::string result = composed(run); result != run) rewriter.replace({begin, end}, result);
  }
}

void apply_step(const Prepend& step, std::string_view text, Rewriter& rewriter) {
  if (!text.empty()) rewriter.replace({0, 0}, step.text);
}

void apply_step(const Replace& step, std::string_view text, Rewriter& rewriter) {
  const size_t size = step.from.size();
  if (size == 0) return;
  for (size_t at = text.find(step.from); at != std::string_view::npos; at = text.find(step.from, at + size)) {
    rewriter.replace({at, at + size}, step.to);
  }
}

void apply_step(const BertNormalize& step, std::string_view text, Rewriter& rewriter) {
  std::string result;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const Character character = first_character(text.substr(begin));
    end = begin + character.size;
    if (!character.valid()) continue;
    result.clear();
    append_normalized(step, character.code, result);
    if (result != text.substr(begin, character.size)) rewriter.replace({begin, end}, result);
  }
}

}  // namespace

PromptText normalize(std::span<const NormalizerStep> steps, PromptText prompt) {
  for (const NormalizerStep& step : steps) {
    Rewriter rewriter(prompt);
    std::visit([&](const auto& chosen) { apply_step(chosen, prompt.text, rewriter); }, step);
    prompt = rewriter.finish();
  }
  return prompt;
}

std::string matched_spelling(const TokenEntry& entry, std::span<const NormalizerStep> steps) {
  return entry.normalized ? normalize(steps, {entry.spelling, {}}).text : entry.spelling;
}

}  // namespace sluice
