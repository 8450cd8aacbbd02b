// The tokenizer in a GGUF file's tokenizer.ggml.* keys.
#include "engine/files/faults.h"
#include "engine/files/gguf.h"
#include "engine/tokenizer/families.h"
#include "engine/tokenizer/load.h"
#include "engine/tokenizer/spellings.h"
#include "engine/tokenizer/word_piece.h"

namespace sluice {
namespace {

using Strings = std::vector<std::string_view>;

std::string key(std::string_view name) { return fmt::format("tokenizer.ggml.{}", name); }

Vocabulary sentence_piece_steps(const GgufFile& file) {
  Vocabulary vocabulary{.kind = TokenizerKind::sentence_piece, .bos = 1, .eos = 2, .add_bos = true};
  vocabulary.unknown = file.find<int>(key("unknown_token_id")).value_or(0);
  vocabulary.strip_leading_space = file.find<bool>(key("add_space_prefix")).value_or(true);
  if (vocabulary.strip_leading_space) vocabulary.normalizer.emplace_back(Prepend{" "});
  vocabulary.normalizer.emplace_back(Replace{" ", std::string(kSpaceMark)});
  return vocabulary;
}

// A file that does not say otherwise has the ids and the lower case of BERT's first vocabulary.
Vocabulary word_piece_steps(const GgufFile& file) {
  const bool lowercase = file.find<bool>(key("normalizer.lowercase")).value_or(true);
  const bool strip_accents = file.find<bool>(key("normalizer.strip_accents")).value_or(lowercase);
  return {.kind = TokenizerKind::word_piece,
          .unknown = file.find<int>(key("unknown_token_id")).value_or(100),
          .normalizer = {BertNormalize{.strip_accents = strip_accents, .lowercase = lowercase}},
          .pre_tokenizer = bert_splits(),
          .strip_leading_space = true};
}

// BERT always puts [CLS] and [SEP] round a text, whichever roles a converter gave them.
void settle_bert_markers(const GgufFile& file, Vocabulary& vocabulary) {
  vocabulary.bos = file.find<int>(key("cls_token_id")).value_or(vocabulary.bos.value_or(101));
  vocabulary.eos = file.find<int>(key("seperator_token_id")).value_or(vocabulary.eos.value_or(102));
  vocabulary.add_bos = true;
  vocabulary.add_eos = true;
}

Vocabulary family_steps(const Family& family) {
  return {.kind = family.kind,
          .add_bos = family.add_bos,
          .normalizer = family.normalizer,
          .pre_tokenizer = family.pre_tokenizer,
          .ignore_merges = family.ignore_merges};
}

// A vocabulary that has all but its tokens.
Vocabulary steps_for(const GgufFile& file, std::string_view model) {
  if (model == "llama") return sentence_piece_steps(file);
  if (model == "bert") return word_piece_steps(file);
  if (model == "gemma4") return family_steps(find_family(model));
  if (model != "gpt2" && model != "whitespace") {
    const std::string_view known_as = model == "t5" ? " (Unigram)" : "";
    throw InputError("the tokenizer model {}{} is not supported", excerpt(model), known_as);
  }
  if (file.find<bool>(key("normalizer.lowercase")).value_or(false)) {
    throw InputError("{} is not supported", key("normalizer.lowercase"));
  }
  const auto name = file.find<std::string_view>(key("pre"));
  if (!name) {
    throw InputError("{} is missing, so how to split text is unknown; convert the model again", key("pre"));
  }
  return family_steps(find_family(*name));
}

// An array with a value for each token, or nothing.
template <typename T>
std::vector<T> read_column(const GgufFile& file, std::string_view name, size_t tokens) {
  std::optional<std::vector<T>> column = file.find<std::vector<T>>(key(name));
  if (column && column->size() < tokens) {
    throw InputError("{} has {} values for {} tokens", key(name), column->size(), tokens);
  }
  return std::move(column).value_or(std::vector<T>{});
}

TokenType token_type(int code, std::string_view spelling, size_t id) {
  // Older converters gave the tokens that pad the vocabulary any type.
  if (spelling.starts_with("[PAD") && spelling == fmt::format("[PAD{}]", id)) return TokenType::unused;
  switch (code) {
    case 1: return TokenType::normal;
    case 2:  // the unknown token
    case 3: return TokenType::control;
    case 4: return TokenType::added;
    case 0:
    case 5: return TokenType::unused;
    case 6: return TokenType::byte;
    default: throw InputError("{} gives token {} the unknown type {}", key("token_type"), id, code);
  }
}

// GGUF marks the tokens that start a word, where WordPiece marks those that continue one.
std::string normal_spelling(std::string_view stored, TokenizerKind kind) {
  if (kind != TokenizerKind::word_piece) return raw_spelling(stored, kind);
  if (stored.starts_with(kSpaceMark)) return std::string(stored.substr(kSpaceMark.size()));
  return fmt::format("{}{}", kContinuationMark, stored);
}

std::vector<TokenEntry> read_tokens(const GgufFile& file, TokenizerKind kind) {
  const auto spellings = file.get<Strings>(key("tokens"));
  const auto types = read_column<int>(file, "token_type", spellings.size());
  const auto scores = read_column<float>(file, "scores", spellings.size());
  std::vector<TokenEntry> tokens(spellings.size());
  for (size_t id = 0; id < tokens.size(); ++id) {
    TokenEntry& entry = tokens[id];
    if (!types.empty()) entry.type = token_type(types[id], spellings[id], id);
    entry.spelling = entry.type == TokenType::normal ? normal_spelling(spellings[id], kind) : spellings[id];
    // Vocabularies from tiktoken have neither scores nor merges: a token's id is its rank.
    entry.score = scores.empty() ? -static_cast<float>(id) : scores[id];
  }
  return tokens;
}

std::optional<std::vector<Merge>> read_merges(const GgufFile& file, TokenizerKind kind) {
  if (!file.has(key("merges")) && file.find<std::string_view>(key("pre")) == "kimi-k2") return std::nullopt;
  const auto lines = file.get<Strings>(key("merges"));
  std::vector<Merge> merges;
  merges.reserve(lines.size());
  for (const std::string_view line : lines) {
    const auto [left, right] = split_merge(line);
    merges.push_back({raw_spelling(left, kind), raw_spelling(right, kind)});
  }
  return merges;
}

void read_roles(const GgufFile& file, Vocabulary& vocabulary) {
  const auto id_of = [&](std::string_view role) {
    return file.find<int>(key(fmt::format("{}_token_id", role)));
  };
  if (const auto id = id_of("bos")) vocabulary.bos = id;
  if (const auto id = id_of("eos")) vocabulary.eos = id;
  for (const char* role : {"eot", "eom"}) {
    if (const auto id = id_of(role)) vocabulary.end_tokens.push_back(*id);
  }
  // Older files have other names for the first three.
  const auto either = [&](std::string_view role, std::string_view old) {
    return id_of(role) ? id_of(role) : id_of(old);
  };
  vocabulary.infill = {.prefix = either("fim_pre", "prefix"),
                       .suffix = either("fim_suf", "suffix"),
                       .middle = either("fim_mid", "middle"),
                       .padding = id_of("fim_pad"),
                       .repository = id_of("fim_rep"),
                       .file = id_of("fim_sep")};
  // "seperator" is how GGUF spells it.
  for (const auto& [role, name] : {std::pair{"unknown", "unk_token"},
                                   {"padding", "pad_token"},
                                   {"seperator", "sep_token"},
                                   {"cls", "cls_token"},
                                   {"mask", "mask_token"}}) {
    // Some files name a padding token that they lack, and run well all the same.
    if (const auto id = id_of(role); id && *id >= 0 && *id < std::ssize(vocabulary.tokens))
      vocabulary.roles[name] = *id;
  }
  vocabulary.add_bos = file.find<bool>(key("add_bos_token")).value_or(vocabulary.add_bos);
  vocabulary.add_eos = file.find<bool>(key("add_eos_token")).value_or(false);
}

// GGUF has no place for the fact that Phi-3's markers swallow the white space after them.
void strip_after_phi3_markers(std::vector<TokenEntry>& tokens) {
  for (TokenEntry& entry : tokens) {
    entry.strip_right =
        entry.spelling != "<unk>" && entry.spelling != "<s>" && entry.spelling != "<|endoftext|>";
  }
}

}  // namespace

Tokenizer load_tokenizer(const GgufFile& file) {
  const auto model = file.get<std::string_view>(key("model"));
  Vocabulary vocabulary = steps_for(file, model);
  vocabulary.tokens = read_tokens(file, vocabulary.kind);
  read_roles(file, vocabulary);
  if (model == "bert") {
    settle_bert_markers(file, vocabulary);
  } else if (model != "llama") {
    vocabulary.merges = read_merges(file, vocabulary.kind);
  } else if (file.find<std::string_view>("general.architecture") == "phi3") {
    strip_after_phi3_markers(vocabulary.tokens);
  }
  return Tokenizer(std::move(vocabulary));
}

}  // namespace sluice
