#include "engine/tokenizer/tokenizer_json.h"

#include <array>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/tokenizer/spellings.h"

namespace sluice {
namespace {

using nlohmann::json;

constexpr int kDeepestNesting = 64;
constexpr Token kLargestId = (1 << 21) - 1;  // eight times the largest vocabularies

// Takes model.vocab and model.merges out of the document as it is parsed. They are nearly all of it, and
// building them as JSON would take most of the time to load.
class ListReader {
 public:
  explicit ListReader(Vocabulary& vocabulary)
      : tokens_(vocabulary.tokens), merges_(vocabulary.merges.emplace()) {}

  // Returns whether to keep the value in the document.
  bool read(int depth, json::parse_event_t event, json& value) {
    if (depth > kDeepestNesting) throw InputError("it is nested more than {} deep", kDeepestNesting);
    if (depth < 3) {
      if (event == json::parse_event_t::key) value.get_to(path_[depth - 1]);
      if (depth == 1) path_[1].clear();
      return true;
    }
    if (path_[0] != "model") return true;
    if (path_[1] == "vocab") return read_token(depth, event, value);
    if (path_[1] == "merges") return read_merge(depth, event, value);
    return true;
  }

 private:
  bool read_token(int depth, json::parse_event_t event, json& value) {
    if (depth != 3) return false;
    if (event == json::parse_event_t::key) value.get_to(spelling_);
    if (event == json::parse_event_t::value)
      entry_at(tokens_, read_token_id(value)) = {.spelling = spelling_};
    return false;
  }

  // A merge is "left right" or ["left", "right"].
  bool read_merge(int depth, json::parse_event_t event, json& value) {
    if (depth != 3 || event == json::parse_event_t::array_start) return true;
    if (event == json::parse_event_t::array_end && value.size() == 2) {
      merges_.push_back({value[0].get<std::string>(), value[1].get<std::string>()});
    } else if (value.is_string()) {
      const auto [left, right] = split_merge(value.get_ref<const std::string&>());
      merges_.push_back({std::string(left), std::string(right)});
    } else {
      throw InputError("merge {} is not a pair of tokens", merges_.size());
    }
    return false;
  }

  std::vector<TokenEntry>& tokens_;
  std::vector<Merge>& merges_;
  std::array<std::string, 2> path_;  // the outermost keys
  std::string spelling_;             // of the token whose id comes next
};

void check_model(const json& model) {
  // The oldest files do not name their type.
  const std::string type = model.value("type", model.contains("merges")   ? "BPE"
                                               : model.contains("unk_id") ? "Unigram"
                                                                          : "WordPiece");
  if (type != "BPE") throw InputError("the tokenizer model {:?} is not supported", type);
  for (const char* option : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const json value = model.value(option, json());
    if (!value.is_null() && value != 0 && value != "")
      throw InputError("the BPE option {} is not supported", option);
  }
}

void read_model(const json& model, Vocabulary& vocabulary) {
  vocabulary.ignore_merges = model.value("ignore_merges", false);
  vocabulary.fuse_unknown = model.value("fuse_unk", false);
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
  ListReader lists(vocabulary);
  const json document = json::parse(text, [&](int depth, json::parse_event_t event, json& value) {
    return lists.read(depth, event, value);
  });

  check_model(document.at("model"));
  read_steps(document, vocabulary);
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

Token read_token_id(const json& value) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kLargestId) {
    throw InputError("a token's id must be a whole number from 0 to {}, not {:.40}", kLargestId,
                     value.dump());
  }
  return value.get<Token>();
}

TokenEntry& entry_at(std::vector<TokenEntry>& tokens, Token id) {
  if (id >= std::ssize(tokens)) tokens.resize(id + 1, {.type = TokenType::unused});
  return tokens[id];
}

}  // namespace sluice
