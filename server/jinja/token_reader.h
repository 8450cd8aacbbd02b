// The parser's place in the tokens, with the names and the depth of what it has read.
#pragma once

#include <unordered_map>

#include "server/jinja/lexer.h"
#include "server/jinja/syntax.h"

namespace sluice::jinja {

class TokenReader {
 public:
  explicit TokenReader(std::vector<Token> tokens);

  [[nodiscard]] const Token& peek(size_t ahead = 0) const;
  const Token& next();

  // A word is a name or punctuation; a string of the same spelling is not one.
  [[nodiscard]] bool at(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const std::string& expect_name();

  // These throw InputError, naming the line.
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;
  void check_depth(int depth) const;

  Symbol mention(const std::string& name);
  [[nodiscard]] size_t mentions(Symbol symbol) const { return mentions_[symbol]; }
  [[nodiscard]] const std::vector<Text>& names() const { return names_; }

  // Runs `parse` one level deeper.
  template <typename Parse>
  auto nested(Parse parse) {
    check_depth(++depth_);
    auto result = parse();
    --depth_;
    return result;
  }

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
  std::unordered_map<std::string, Symbol> symbols_;
  std::vector<Text> names_;
  std::vector<size_t> mentions_;
};

}  // namespace sluice::jinja
