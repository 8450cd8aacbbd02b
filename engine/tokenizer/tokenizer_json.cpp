#include "engine/tokenizer/tokenizer_json.h"

#include <nlohmann/json.hpp>

#include "engine/files/faults.h"
#include "engine/tokenizer/spellings.h"
#include "engine/tokenizer/word_piece.h"

namespace sluice {
namespace {

using nlohmann::json;

// Whether the model is WordPiece, and not BPE.
bool check_model(const json& model) {
  // The oldest files do not name their type.
  const std::string type = model.value("type", model.contains("merges")   ? "BPE"
                                               : model.contains("unk_id") ? "Unigram"
                                                                          : "WordPiece");
  if (type == "WordPiece") {
    const std::string mark = model.value("continuing_subword_prefix", std::string(kContinuationMark));
    if (mark != kContinuationMark)
      throw InputError("the WordPiece prefix {} is not supported", excerpt(mark));
    return true;
  }
  if (type != "BPE") throw InputError("the tokenizer model {} is not supported", excerpt(type));
  for (const char* option : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const json value = model.value(option, json());
    if (!value.is_null() && value != 0 && value != "")
      throw InputError("the BPE option {} is not supported", option);
  }
  return false;
}

void read_model(const json& model, Vocabulary& vocabulary) {
  vocabulary.ignore_merges = model.value("ignore_merges", false);
  vocabulary.fuse_unknown = model.value("fuse_unk", false);
  vocabulary.longest_word = model.value("max_input_chars_per_word", vocabulary.longest_word);
  const bool byte_fallback = model.value("byte_fallback", false);
  const json unknown = model.value("unk_token", json());

  for (Token id = 0; TokenEntry & entry : vocabulary.tokens) {
    if (unknown.is_string() && unknown.get_ref<const std::string&>() == entry.spelling)
      vocabulary.unknown = id;
    if (byte_fallback && named_byte(entry.spelling)) entry.type = TokenType::byte;
    entry.spelling = raw_spelling(entry.spelling, vocabulary.kind);
    ++id;
  }
  for (Merge& merge : *vocabulary.merges) {
    merge = {raw_spelling(merge.left, vocabulary.kind), raw_spelling(merge.right, vocabulary.kind)};
  }
}

}  // namespace

Vocabulary parse_tokenizer_json(std::string_view text) {
  Vocabulary vocabulary;
  const json document = parse_without_lists(text, vocabulary);

  const bool word_piece = check_model(document.at("model"));
  read_steps(document, vocabulary);
  if (word_piece) {
    if (vocabulary.kind == TokenizerKind::byte_level_bpe)
      throw InputError("WordPiece over bytes is not supported");
    vocabulary.kind = TokenizerKind::word_piece;
  }
  read_model(document.at("model"), vocabulary);
  for (const json& added : document.value("added_tokens", json())) {
    entry_at(vocabulary.tokens, read_token_id(added.at("id"))) = read_added_token(added);
  }
  return vocabulary;
}

TokenEntry read_added_token(const json& description) {
  const bool special = description.value("special", false);
  return {.spelling = description.at("content").get<std::string>(),
          .type = special ? TokenType::control : TokenType::added,
          .strip_left = description.value("lstrip", false),
          .strip_right = description.value("rstrip", false),
          .whole_word = description.value("single_word", false),
          .normalized = description.value("normalized", !special)};
}

}  // namespace sluice
