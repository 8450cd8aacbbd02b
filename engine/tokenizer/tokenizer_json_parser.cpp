#include "engine/tokenizer/tokenizer_json_parser.h"

#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/tokenizer/spellings.h"

namespace sluice {
namespace {

using nlohmann::json;

constexpr size_t kDeepestNesting = 64;
constexpr Token kLargestId = (1 << 21) - 1;  // eight times the largest vocabularies

class Parser final : public nlohmann::json_sax<json> {
 public:
  Parser(json& document, Vocabulary& vocabulary)
      : document_(document), tokens_(vocabulary.tokens), merges_(vocabulary.merges.emplace()) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }  // JSON text has none
  bool start_object(size_t /*size*/) override { return open(json::object(), "vocab", Place::vocab); }
  bool end_object() override { return close(); }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  // A merge is "left right" or ["left", "right"].
  bool string(std::string& value) override {
    if (place_ == Place::pair) {
      (halves_++ == 0 ? merges_.back().left : merges_.back().right) = value;
    } else if (place_ == Place::merges) {
      const auto [left, right] = split_merge(value);
      merges_.push_back({std::string(left), std::string(right)});
    } else {
      add(value);
    }
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (place_ != Place::merges) return open(json::array(), "merges", Place::merges);
    merges_.emplace_back();
    halves_ = 0;
    place_ = Place::pair;
    return true;
  }

  bool end_array() override {
    if (place_ != Place::pair) return close();
    if (halves_ != 2) refuse_merge();
    place_ = Place::merges;
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const json::exception& error) override {
    throw InputError("{:.200}", error.what());
  }

 private:
  enum class Place : uint8_t { document, vocab, merges, pair };

  [[noreturn]] static void refuse_merge() { throw InputError("a merge is not a pair of tokens"); }

  bool add(json value) {
    if (place_ == Place::vocab) {
      entry_at(tokens_, read_token_id(value)) = {.spelling = key_};
    } else if (place_ != Place::document) {
      refuse_merge();
    } else if (open_.empty()) {
      latest_ = &(document_ = std::move(value));
    } else if (open_.back()->is_array()) {
      latest_ = &open_.back()->emplace_back(std::move(value));
    } else {
      latest_ = &((*open_.back())[key_] = std::move(value));
    }
    return true;
  }

  // Enters `list` if the new container is the model's member of that name.
  bool open(json container, std::string_view list_name, Place list) {
    if (open_.size() == kDeepestNesting) throw InputError("it is nested more than {} deep", kDeepestNesting);
    add(std::move(container));
    if (open_.size() == 1) in_model_ = key_ == "model";
    if (open_.size() == 2 && in_model_ && key_ == list_name) place_ = list;
    if (place_ == Place::merges) merges_.reserve(tokens_.size());  // there is about one a token
    open_.push_back(latest_);
    return true;
  }

  bool close() {
    place_ = Place::document;
    open_.pop_back();
    return true;
  }

  json& document_;
  std::vector<TokenEntry>& tokens_;
  std::vector<Merge>& merges_;

  std::vector<json*> open_;  // the containers around the next value, outermost first
  json* latest_ = nullptr;   // the value added last
  std::string key_;          // the key read last
  bool in_model_ = false;
  Place place_ = Place::document;
  int halves_ = 0;  // strings so far in this pair
};

}  // namespace

json parse_without_lists(std::string_view text, Vocabulary& vocabulary) {
  json document;
  Parser parser(document, vocabulary);
  json::sax_parse(text, &parser);
  return document;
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
