// The parts of tokenizer.json that surround its model.
#include <nlohmann/json.hpp>

#include "engine/files/faults.h"
#include "engine/tokenizer/families.h"
#include "engine/tokenizer/oniguruma.h"
#include "engine/tokenizer/tokenizer_json.h"
#include "engine/tokenizer/word_piece.h"

namespace sluice {
namespace {

using nlohmann::json;
using StepReader = void (*)(const std::string& type, const json& step, Vocabulary& vocabulary);

// Real files have up to seven. A piece of text goes through them by recursion.
constexpr size_t kMostPreTokenizerSteps = 64;

[[noreturn]] void refuse(std::string_view part, std::string_view name) {
  throw InputError("the {} {} is not supported", part, excerpt(name));
}

// A part is null, one step, or a Sequence with its steps under `list`.
void for_each_step(const json& part, const char* list, StepReader read, Vocabulary& vocabulary) {
  if (part.is_null()) return;
  const auto type = part.at("type").get<std::string>();
  if (type != "Sequence") {
    read(type, part, vocabulary);
    return;
  }
  for (const json& step : part.at(list)) for_each_step(step, list, read, vocabulary);
}

Replace read_replace(const json& step) {
  if (!step.at("pattern").contains("String")) throw InputError("Replace with a Regex is not supported");
  return {step.at("pattern").at("String").get<std::string>(), step.at("content").get<std::string>()};
}

BertNormalize read_bert_normalizer(const json& step) {
  const bool lowercase = step.value("lowercase", true);
  const json strip_accents = step.value("strip_accents", json());
  return {.clean = step.value("clean_text", true),
          .isolate_ideographs = step.value("handle_chinese_chars", true),
          .strip_accents = strip_accents.is_null() ? lowercase : strip_accents.get<bool>(),
          .lowercase = lowercase};
}

void read_normalizer(const std::string& type, const json& step, Vocabulary& vocabulary) {
  if (type == "NFC") {
    vocabulary.normalizer.emplace_back(Compose{});
  } else if (type == "Prepend") {
    vocabulary.normalizer.emplace_back(Prepend{step.at("prepend").get<std::string>()});
  } else if (type == "Replace") {
    vocabulary.normalizer.emplace_back(read_replace(step));
  } else if (type == "BertNormalizer") {
    vocabulary.normalizer.emplace_back(read_bert_normalizer(step));
  } else {
    refuse("normalizer", type);
  }
}

SplitBehavior read_behavior(const json& step) {
  const std::string name = step.value("behavior", "Isolated");
  if (name == "Isolated") return SplitBehavior::isolated;
  if (name == "Removed") return SplitBehavior::removed;
  if (name == "MergedWithPrevious") return SplitBehavior::merged_with_previous;
  if (name == "MergedWithNext") return SplitBehavior::merged_with_next;
  if (name == "Contiguous") return SplitBehavior::contiguous;
  refuse("split behavior", name);
}

Split read_split(const json& step) {
  const json& pattern = step.at("pattern");
  return {pattern.contains("Regex") ? pattern.at("Regex").get<std::string>()
                                    : literal_pattern(pattern.at("String").get<std::string>()),
          read_behavior(step), step.value("invert", false)};
}

MarkSpaces read_metaspace(const json& step) {
  const auto mark = step.at("replacement").get<std::string>();
  if (mark != kSpaceMark) refuse("Metaspace replacement", mark);
  const std::string scheme =
      step.value("add_prefix_space", true) ? step.value("prepend_scheme", "always") : "never";
  if (scheme == "always") return {mark, SpacePrefix::every_word};
  if (scheme == "first") return {mark, SpacePrefix::first_word};
  if (scheme == "never") return {mark, SpacePrefix::never};
  refuse("prepend_scheme", scheme);
}

void read_pre_tokenizer(const std::string& type, const json& step, Vocabulary& vocabulary) {
  std::vector<PreTokenizerStep>& steps = vocabulary.pre_tokenizer;
  if (type == "Split") {
    steps.emplace_back(read_split(step));
  } else if (type == "BertPreTokenizer") {
    for (PreTokenizerStep& split : bert_splits()) steps.push_back(std::move(split));
  } else if (type == "Digits") {
    steps.emplace_back(digit_split(step.value("individual_digits", false)));
  } else if (type == "Punctuation") {
    steps.emplace_back(punctuation_split(read_behavior(step)));
  } else if (type == "Metaspace") {
    steps.emplace_back(read_metaspace(step));
    if (step.value("split", true))
      steps.emplace_back(Split{std::string(kSpaceMark), SplitBehavior::merged_with_next});
  } else if (type == "ByteLevel") {
    if (vocabulary.kind == TokenizerKind::byte_level_bpe) refuse("repeated pre-tokenizer", type);
    vocabulary.kind = TokenizerKind::byte_level_bpe;
    if (step.value("add_prefix_space", true)) steps.emplace_back(MarkSpaces{" ", SpacePrefix::every_word});
    if (step.value("use_regex", true)) steps.emplace_back(gpt2_split());
    steps.emplace_back(SpellBytes{});
  } else {
    refuse("pre-tokenizer", type);
  }
  if (steps.size() > kMostPreTokenizerSteps) {
    throw InputError("the pre-tokenizer has more than {} steps", kMostPreTokenizerSteps);
  }
}

void add_around_text(bool after, const json& id, Vocabulary& vocabulary) {
  bool& adds = after ? vocabulary.add_eos : vocabulary.add_bos;
  if (adds) throw InputError("a post-processor that adds several tokens on one side is not supported");
  adds = true;
  (after ? vocabulary.eos : vocabulary.bos) = read_token_id(id);
}

void read_post_processor(const std::string& type, const json& step, Vocabulary& vocabulary) {
  if (type == "TemplateProcessing") {
    bool after = false;
    for (const json& item : step.at("single")) {
      after |= item.contains("Sequence");
      if (!item.contains("SpecialToken")) continue;
      const auto name = item.at("SpecialToken").at("id").get<std::string>();
      for (const json& id : step.at("special_tokens").at(name).at("ids"))
        add_around_text(after, id, vocabulary);
    }
  } else if (type == "RobertaProcessing" || type == "BertProcessing") {
    add_around_text(/*after=*/false, step.at("cls").at(1), vocabulary);
    add_around_text(/*after=*/true, step.at("sep").at(1), vocabulary);
  } else if (type != "ByteLevel") {  // which only adjusts offsets
    refuse("post-processor", type);
  }
}

// Decoding follows from the kind of tokenizer, so these steps only have to agree with it.
void read_decoder(const std::string& type, const json& step, Vocabulary& vocabulary) {
  if (type == "Metaspace") {
    vocabulary.strip_leading_space = read_metaspace(step).prefix != SpacePrefix::never;
  } else if (type == "WordPiece") {
    vocabulary.strip_leading_space = true;
  } else if (type == "Strip") {
    if (step.at("content") != " " || step.at("start") > 1 || step.at("stop") != 0)
      refuse("decoder", step.dump());
    vocabulary.strip_leading_space = step.at("start") == 1;
  } else if (type == "Replace") {
    const Replace replace = read_replace(step);
    if (replace.from != kSpaceMark || replace.to != " ") refuse("decoder", step.dump());
  } else if (type != "ByteLevel" && type != "ByteFallback" && type != "Fuse") {
    refuse("decoder", type);
  }
}

}  // namespace

void read_steps(const json& document, Vocabulary& vocabulary) {
  vocabulary.kind = TokenizerKind::sentence_piece;  // until a ByteLevel step is met
  for_each_step(document.value("normalizer", json()), "normalizers", read_normalizer, vocabulary);
  for_each_step(document.value("pre_tokenizer", json()), "pretokenizers", read_pre_tokenizer, vocabulary);
  for_each_step(document.value("post_processor", json()), "processors", read_post_processor, vocabulary);
  for_each_step(document.value("decoder", json()), "decoders", read_decoder, vocabulary);
}

}  // namespace sluice
