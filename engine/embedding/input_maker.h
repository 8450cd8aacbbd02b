// Makes a model's inputs from texts: puts its markers round them, and cuts them to length if asked to.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/embedding/embedding_model.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {

class InputMaker {
 public:
  // With `longest`, texts lose their last tokens until an input has no more than that, markers included.
  InputMaker(const Tokenizer& tokenizer, std::optional<int> longest);

  // Whether the model has markers, and the tokens start and end with them.
  bool is_marked(const std::vector<Token>& tokens) const;

  // A marker that is there already is not repeated.
  EmbeddingInput single(std::vector<Token> tokens) const;
  // "[CLS] query [SEP] document [SEP]". The longer of the two is cut first.
  EmbeddingInput pair(std::span<const Token> query, std::span<const Token> document) const;
  // The prompt with its "{query}" and "{document}" filled in. It is never cut.
  EmbeddingInput filled(std::string_view prompt, std::string_view query, std::string_view document) const;

 private:
  // How many tokens of text fit beside this many markers.
  size_t room(size_t markers) const;

  const Tokenizer* tokenizer_;
  std::optional<Token> opening_;
  std::optional<Token> closing_;
  std::optional<int> longest_;
};

}  // namespace sluice
