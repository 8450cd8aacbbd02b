// The tokenizer in a Hugging Face folder: tokenizer.json, and the roles that the files beside it give to
// tokens.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/files/faults.h"
#include "engine/files/json_file.h"
#include "engine/files/text_file.h"
#include "engine/tokenizer/load.h"
#include "engine/tokenizer/tokenizer_json.h"

namespace sluice {
namespace {

using nlohmann::json;

// Runs `read`, and names the file in any error.
auto reading(const std::filesystem::path& path, const auto& read) {
  return naming_file(path, [&] {
    try {
      return read();
    } catch (const json::exception& error) {
      throw InputError("{:.200}", error.what());
    }
  });
}

// A role is given as a spelling, or as an added token's description.
std::optional<Token> token_named(const json& role, const Vocabulary& vocabulary) {
  const json spelling = role.is_object() ? role.value("content", json()) : role;
  if (!spelling.is_string()) return std::nullopt;
  // From the back, where added tokens are: one may repeat a normal token's spelling.
  const std::vector<TokenEntry>& tokens = vocabulary.tokens;
  for (auto id = static_cast<Token>(tokens.size()) - 1; id >= 0; --id) {
    if (tokens[id].spelling == spelling.get_ref<const std::string&>()) return id;
  }
  return std::nullopt;
}

void read_roles(const json& config, Vocabulary& vocabulary) {
  for (const auto& [name, role] : config.items()) {
    if (!name.ends_with("_token")) continue;
    if (const auto id = token_named(role, vocabulary)) vocabulary.roles.try_emplace(name, *id);
  }
}

void read_tokenizer_config(const json& config, Vocabulary& vocabulary) {
  // Some checkpoints list their newest tokens only here.
  const json added = config.value("added_tokens_decoder", json::object());
  for (const auto& [id, description] : added.items()) {
    TokenEntry& entry = entry_at(vocabulary.tokens, read_token_id(json::parse(id)));
    TokenEntry described = read_added_token(description);
    if (entry.type == TokenType::unused ||
        (entry.type == TokenType::normal && entry.spelling == described.spelling)) {
      entry = std::move(described);
    }
  }
  read_roles(config, vocabulary);
  if (const json add = config.value("add_bos_token", json()); !add.is_null()) add.get_to(vocabulary.add_bos);
  if (const json add = config.value("add_eos_token", json()); !add.is_null()) add.get_to(vocabulary.add_eos);
}

// sentence-transformers can lower a text's case before the tokenizer sees it.
void read_sentence_casing(const json& config, Vocabulary& vocabulary) {
  if (!find_field<bool>(config, "do_lower_case").value_or(false)) return;
  vocabulary.normalizer.emplace(
      vocabulary.normalizer.begin(),
      BertNormalize{.clean = false, .isolate_ideographs = false, .strip_accents = false});
}

// These ids are the model's, which may have more logits than the tokenizer has tokens, or say -1 for none.
void read_end_tokens(const json& config, Vocabulary& vocabulary) {
  for (const json& id : config.value("eos_token_id", json())) {  // one number, or a list
    const auto number = id.get<int64_t>();
    if (number >= 0 && number < std::ssize(vocabulary.tokens))
      vocabulary.end_tokens.push_back(read_token_id(id));
  }
}

// The post-processor's BOS and EOS come first, since they are the ones that get added to a text.
void settle_roles(Vocabulary& vocabulary) {
  if (const auto bos = vocabulary.roles.find("bos_token"); bos != vocabulary.roles.end()) {
    vocabulary.bos = vocabulary.bos.value_or(bos->second);
  }
  if (const auto eos = vocabulary.roles.find("eos_token"); eos != vocabulary.roles.end()) {
    vocabulary.eos = vocabulary.eos.value_or(eos->second);
    vocabulary.end_tokens.push_back(eos->second);
  }
}

}  // namespace

Vocabulary read_vocabulary(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "tokenizer.json";
  const std::string text = read_text_file(path);
  Vocabulary vocabulary = reading(path, [&] { return parse_tokenizer_json(text); });

  const auto read_if_present = [&](const char* name, void (*read)(const json&, Vocabulary&)) {
    if (!std::filesystem::exists(folder / name)) return;
    const json config = read_json_file(folder / name);
    reading(folder / name, [&] { read(config, vocabulary); });
  };
  read_if_present("tokenizer_config.json", read_tokenizer_config);
  read_if_present("special_tokens_map.json", read_roles);
  read_if_present("generation_config.json", read_end_tokens);
  read_if_present("config.json", read_end_tokens);
  read_if_present("sentence_bert_config.json", read_sentence_casing);
  settle_roles(vocabulary);
  return vocabulary;
}

Tokenizer load_tokenizer(const std::filesystem::path& folder) {
  Vocabulary vocabulary = read_vocabulary(folder);
  return reading(folder / "tokenizer.json", [&] { return Tokenizer(std::move(vocabulary)); });
}

}  // namespace sluice
