// A tokenizer as a GGUF file's tokenizer.ggml.* keys: the inverse of engine/tokenizer/load_gguf.cpp.
#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include "engine/files/faults.h"
#include "engine/quantize/metadata.h"
#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/families.h"
#include "engine/tokenizer/normalizer.h"
#include "engine/tokenizer/pre_tokenizer.h"
#include "engine/tokenizer/special_tokens.h"
#include "engine/tokenizer/spellings.h"
#include "engine/tokenizer/word_piece.h"

namespace sluice {
namespace {

std::string key(std::string_view name) { return fmt::format("tokenizer.ggml.{}", name); }

[[noreturn]] void refuse(std::string_view what) {
  throw InputError("a GGUF file cannot hold {}; the folder can still be served with --quantize", what);
}

// Every kind of character that a published pattern tells apart, next to every other, and in runs.
std::string make_probe() {
  constexpr auto kFragments = std::to_array<std::string_view>(
      {" ",   "  ", "\t", "\n",   "\r\n", "\u00A0", "\u3000", "a",  "word", "Z",       "Upper", "'s",
       "'LL", "'",  "7",  "2048", "٣",    "½",      ".",      ",",  "!",    "/",       "-",     "_",
       "(",   "|",  "$",  "+",    "`",    "…",      "。",     "é",  "É",    "e\u0301", "ǅ",     "ʰ",
       "я",   "Ω",  "中", "の",   "カ",   "한",     "ก",      "कि", "ع",    "🙂",      "▁",     "\x01"});
  std::minstd_rand random;
  std::string probe;
  for (int i = 0; i < 20'000; ++i) {
    const std::string_view fragment = kFragments[random() % kFragments.size()];
    for (size_t repeats = random() % 8 == 0 ? 2 + random() % 8 : 1; repeats > 0; --repeats) probe += fragment;
  }
  return probe;
}

// Patterns are spelled in many ways, so steps are compared by what they do.
std::vector<std::string> probe_words(std::span<const NormalizerStep> normalizer,
                                     std::span<const PreTokenizerStep> pre_tokenizer) {
  static const std::string probe = make_probe();
  std::vector<std::string> words;
  PreTokenizer(pre_tokenizer)
      .split(normalize(normalizer, {probe, {}}).text, true,
             [&](std::string_view word) { words.emplace_back(word); });
  return words;
}

std::vector<std::string> probe_words(const auto& steps) {
  return probe_words(steps.normalizer, steps.pre_tokenizer);
}

void describe_byte_level(const Vocabulary& vocabulary, GgufWriter& writer) {
  const std::vector<std::string> words = probe_words(vocabulary);
  const auto family = std::ranges::find_if(families(), [&](const Family& candidate) {
    return candidate.kind == vocabulary.kind && candidate.ignore_merges == vocabulary.ignore_merges &&
           probe_words(candidate) == words;
  });
  if (family == families().end())
    refuse("this way of splitting text, for which tokenizer.ggml.pre has no name");
  writer.set(key("model"), std::string("gpt2"));
  writer.set(key("pre"), std::string(family->names.front()));
  std::vector<std::string> merges;
  for (const auto& [left, right] : *vocabulary.merges)
    merges.push_back(to_byte_alphabet(left) + " " + to_byte_alphabet(right));
  writer.set(key("merges"), merges);
}

// GGUF keeps no merges for this kind: the token that the earliest one makes has the highest score.
std::vector<float> scores_from_merges(const Vocabulary& vocabulary) {
  std::unordered_map<std::string, size_t> ranks;
  for (const auto& [left, right] : *vocabulary.merges) ranks.try_emplace(left + right, ranks.size());
  std::vector<float> scores;
  for (const TokenEntry& entry : vocabulary.tokens) {
    const auto found = ranks.find(entry.spelling);
    scores.push_back(-static_cast<float>(found == ranks.end() ? ranks.size() : found->second));
  }
  return scores;
}

void describe_sentence_piece(const Vocabulary& vocabulary, GgufWriter& writer) {
  const std::vector<std::string> words = probe_words(vocabulary);
  const auto is_spelled = [&](SpacePrefix prefix) {
    return words ==
           probe_words({}, std::array{PreTokenizerStep(MarkSpaces{std::string(kSpaceMark), prefix})});
  };
  const bool has_prefix = !is_spelled(SpacePrefix::never);
  if (vocabulary.ignore_merges || (has_prefix && !is_spelled(SpacePrefix::every_word)))
    refuse("a SentencePiece tokenizer that splits or normalises text");
  if (std::ranges::count(vocabulary.tokens, TokenType::byte, &TokenEntry::type) < 256)
    refuse("a SentencePiece tokenizer without byte_fallback");
  if (has_prefix && !vocabulary.pre_tokenizer.empty()) {
    spdlog::warn(
        "as in every GGUF file of its kind, the tokenizer will put a space before each stretch of text, "
        "also where the folder's Metaspace step does not");
  }
  writer.set(key("model"), std::string("llama"));
  writer.set(key("add_space_prefix"), has_prefix);
  writer.set(key("scores"), scores_from_merges(vocabulary));
}

void describe_word_piece(const Vocabulary& vocabulary, GgufWriter& writer) {
  BertNormalize merged{.strip_accents = false, .lowercase = false};
  for (const NormalizerStep& step : vocabulary.normalizer) {
    const auto* bert = std::get_if<BertNormalize>(&step);
    merged.strip_accents |= bert != nullptr && bert->strip_accents;
    merged.lowercase |= bert != nullptr && bert->lowercase;
  }
  if (probe_words(vocabulary) != probe_words(std::array{NormalizerStep(merged)}, bert_splits()) ||
      !vocabulary.add_bos || !vocabulary.add_eos) {
    refuse("a WordPiece tokenizer whose steps are not BERT's");
  }
  writer.set(key("model"), std::string("bert"));
  writer.set(key("normalizer.lowercase"), merged.lowercase);
  writer.set(key("normalizer.strip_accents"), merged.strip_accents);
  writer.set(key("add_sep_token"), false);  // between the texts of a pair, EOS is all that is needed
}

std::string stored_spelling(const Vocabulary& vocabulary, Token id) {
  const TokenEntry& entry = vocabulary.tokens[id];
  const std::string& spelling = entry.spelling;
  if (entry.type == TokenType::unused) return fmt::format("[PAD{}]", id);
  switch (vocabulary.kind) {
    case TokenizerKind::byte_level_bpe:
      return entry.type == TokenType::normal ? to_byte_alphabet(spelling) : spelling;
    case TokenizerKind::sentence_piece:  // whole tokens are looked for before spaces are respelled
      return entry.type == TokenType::added ? replace_all(spelling, kSpaceMark, " ") : spelling;
    case TokenizerKind::word_piece:
      if (entry.type != TokenType::normal) return spelling;
      return spelling.starts_with(kContinuationMark) ? spelling.substr(kContinuationMark.size())
                                                     : std::string(kSpaceMark) + spelling;
  }
  return spelling;
}

int32_t stored_type(const Vocabulary& vocabulary, Token id) {
  switch (vocabulary.tokens[id].type) {
    case TokenType::normal: return 1;
    case TokenType::control:
      return vocabulary.kind == TokenizerKind::sentence_piece && id == vocabulary.unknown ? 2 : 3;
    case TokenType::added: return 4;
    case TokenType::byte: return 6;
    default: return 5;
  }
}

void describe_tokens(const Vocabulary& vocabulary, GgufWriter& writer) {
  std::vector<std::string> spellings;
  std::vector<int32_t> types;
  std::unordered_set<std::string> seen;
  for (Token id = 0; const TokenEntry& entry : vocabulary.tokens) {
    const bool strips =
        (entry.strip_left || entry.strip_right) && vocabulary.kind != TokenizerKind::word_piece;
    if (strips || entry.whole_word)
      refuse(fmt::format("lstrip, rstrip or single_word, which the token {} has", excerpt(entry.spelling)));
    spellings.push_back(stored_spelling(vocabulary, id));
    if (!seen.insert(spellings.back()).second)
      refuse(fmt::format("two tokens spelled {}", excerpt(entry.spelling)));
    types.push_back(stored_type(vocabulary, id++));
  }
  writer.set(key("tokens"), spellings);
  writer.set(key("token_type"), types);
}

// Those that a reader would not know by their spelling.
std::vector<Token> unusual_end_tokens(Vocabulary vocabulary) {
  std::vector<Token> ends = find_end_tokens(vocabulary);
  vocabulary.end_tokens.clear();
  find_infill_tokens(vocabulary);
  for (const Token known : find_end_tokens(vocabulary)) std::erase(ends, known);
  return ends;
}

void describe_roles(const Vocabulary& vocabulary, GgufWriter& writer) {
  const auto set = [&](std::string_view role, std::optional<Token> id) {
    if (id) writer.set<uint32_t>(key(fmt::format("{}_token_id", role)), *id);
  };
  const auto named = [&](const char* role) {
    return vocabulary.roles.contains(role) ? std::optional(vocabulary.roles.at(role)) : std::nullopt;
  };
  set("bos", vocabulary.bos);
  set("eos", vocabulary.eos);
  set("unknown", vocabulary.unknown ? vocabulary.unknown : named("unk_token"));
  set("seperator", vocabulary.kind == TokenizerKind::word_piece ? vocabulary.eos : named("sep_token"));
  set("padding", named("pad_token"));
  set("mask", named("mask_token"));
  const std::vector<Token> ends = unusual_end_tokens(vocabulary);
  if (ends.size() > 2) refuse("more than three unusual tokens that end generation");
  for (size_t i = 0; i < ends.size(); ++i) set(i == 0 ? "eot" : "eom", ends[i]);
  writer.set(key("add_bos_token"), vocabulary.add_bos && vocabulary.bos);
  writer.set(key("add_eos_token"), vocabulary.add_eos && vocabulary.eos);
}

}  // namespace

void describe_tokenizer(Vocabulary vocabulary, int size, GgufWriter& writer) {
  vocabulary.tokens.resize(size, {.type = TokenType::unused});
  find_infill_tokens(vocabulary);
  promote_control_tokens(vocabulary);
  switch (vocabulary.kind) {
    case TokenizerKind::byte_level_bpe: describe_byte_level(vocabulary, writer); break;
    case TokenizerKind::sentence_piece: describe_sentence_piece(vocabulary, writer); break;
    case TokenizerKind::word_piece: describe_word_piece(vocabulary, writer); break;
  }
  describe_tokens(vocabulary, writer);
  describe_roles(vocabulary, writer);
}

}  // namespace sluice
