// Cuts a template into tokens, and applies the rules for white space around tags as transformers sets
// them: trim_blocks and lstrip_blocks on, and one final newline dropped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::jinja {

enum class TokenKind : uint8_t {
  text,  // outside any tag
  name,
  string,  // with its escapes resolved
  integer,
  real,
  punctuation,  // operators, brackets, and the tags' own {{ }} {% %}
  end,
};

struct Token {
  TokenKind kind;
  std::string spelling;
  int line;
};

// The last token is `end`. Throws InputError, naming the line.
std::vector<Token> tokenize(std::string_view source);

}  // namespace sluice::jinja
