#include "engine/tokenizer/special_tokens.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

constexpr auto kEndSpellings = std::to_array<std::string_view>({
    "</s>",
    "<eos>",
    "[EOS]",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<｜end▁of▁sentence｜>",  // of a text
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<end_of_turn>",
    "<turn|>",  // of a turn
    "<end_of_utterance>",
    "<EOT>",
    "▁<EOT>",
    "<|EOT|>",
    "[EOT]",
    "[e~[",
    "<|return|>",
    "<|flush|>",
    "<|call|>",
    "<|calls|>",
    "<|tool_response>",  // of a tool call
});

bool is_markup(std::string_view spelling) {
  const int32_t first = first_character(spelling).code;
  const int32_t space_mark = first_character(kSpaceMark).code;
  bool has_symbol = false;
  bool varies = false;
  while (!spelling.empty()) {
    const Character character = first_character(spelling);
    has_symbol |= !character.is_word_part() && !character.is_space() && character.code != space_mark;
    varies |= character.code != first;
    spelling.remove_prefix(character.size);
  }
  return has_symbol && varies;
}

bool is_in_bars(std::string_view spelling) {
  return (spelling.starts_with("<|") && spelling.ends_with("|>")) ||
         (spelling.starts_with("<｜") && spelling.ends_with("｜>"));
}

}  // namespace

bool is_marker(const TokenEntry& entry) {
  return entry.type == TokenType::control || (entry.type == TokenType::added && is_markup(entry.spelling));
}

std::vector<Token> find_end_tokens(const Vocabulary& vocabulary) {
  // Only markers count: Qwen, for one, has an ordinary token that is spelled "</s>".
  std::map<std::string_view, Token> known;
  for (Token id = 0; const TokenEntry& entry : vocabulary.tokens) {
    if (is_marker(entry) && std::ranges::count(kEndSpellings, entry.spelling) > 0) known[entry.spelling] = id;
    ++id;
  }
  // In these formats the spelling has another job: it closes one part of a turn, or is an HTML tag.
  if (known.contains("<|return|>") || known.contains("<|flush|>")) known.erase("<|end|>");
  if (known.contains("<eos>")) known.erase("</s>");

  std::set<Token> ends(vocabulary.end_tokens.begin(), vocabulary.end_tokens.end());
  if (vocabulary.eos) ends.insert(*vocabulary.eos);
  for (const auto& [spelling, id] : known) ends.insert(id);
  return {ends.begin(), ends.end()};
}

void promote_control_tokens(Vocabulary& vocabulary) {
  const std::vector<Token> ends = find_end_tokens(vocabulary);
  for (Token id = 0; TokenEntry & entry : vocabulary.tokens) {
    const bool added_control = entry.type == TokenType::added &&
                               (is_in_bars(entry.spelling) || std::ranges::binary_search(ends, id));
    if ((added_control || id == vocabulary.bos || id == vocabulary.eos) && is_markup(entry.spelling)) {
      entry.type = TokenType::control;
    }
    ++id;
  }
}

}  // namespace sluice
