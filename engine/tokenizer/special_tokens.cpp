#include "engine/tokenizer/special_tokens.h"

#include <algorithm>
#include <array>
#include <initializer_list>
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

void find_infill_tokens(Vocabulary& vocabulary) {
  std::map<std::string_view, Token> markers;
  for (Token id = 0; const TokenEntry& entry : vocabulary.tokens) {
    // Code Llama's are ordinary tokens, which start with a space.
    if (is_marker(entry) || entry.spelling.starts_with("▁<")) markers.emplace(entry.spelling, id);
    ++id;
  }
  const auto find = [&](std::optional<Token>& token, std::initializer_list<std::string_view> spellings) {
    for (const std::string_view spelling : spellings) {
      if (!token && markers.contains(spelling)) token = markers.at(spelling);
    }
  };
  InfillTokens& infill = vocabulary.infill;
  find(infill.prefix, {"<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>", "<｜fim▁begin｜>", "<PRE>", "▁<PRE>",
                       "<|code_prefix|>", "<|prefix|>"});
  find(infill.suffix, {"<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>",
                       "<|code_suffix|>", "<|suffix|>"});
  find(infill.middle, {"<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>",
                       "<|code_middle|>", "<|middle|>"});
  if (!infill.complete()) return;
  find(infill.padding, {"<|fim_pad|>", "<fim_pad>", "<fim-pad>", "<PAD>", "[PAD]"});
  find(infill.repository,
       {"<|repo_name|>", "<|fim_repo|>", "<repo_name>", "<reponame>", "<fim-repo>", "<REPO>"});
  find(infill.file, {"<|file_sep|>", "<file_sep>", "<|file_separator|>"});
  for (const std::optional<Token> token : {infill.padding, infill.repository, infill.file}) {
    if (token) vocabulary.end_tokens.push_back(*token);
  }
}

void promote_control_tokens(Vocabulary& vocabulary) {
  const std::vector<Token> ends = find_end_tokens(vocabulary);
  const InfillTokens& infill = vocabulary.infill;
  for (Token id = 0; TokenEntry & entry : vocabulary.tokens) {
    const bool infills = id == infill.prefix || id == infill.suffix || id == infill.middle;
    const bool added_control = entry.type == TokenType::added && (is_in_bars(entry.spelling) || infills ||
                                                                  std::ranges::binary_search(ends, id));
    if ((added_control || id == vocabulary.bos || id == vocabulary.eos) && is_markup(entry.spelling)) {
      entry.type = TokenType::control;
    }
    ++id;
  }
}

}  // namespace sluice
