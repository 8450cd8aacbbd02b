// Cuts GBNF into lexemes, and makes a symbol of each terminal.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/error.h"
#include "engine/grammar/grammar.h"

namespace sluice {
class Tokenizer;
}

namespace sluice::grammar {

struct Lexeme {
  enum class Kind : uint8_t { name, defined_as, terminal, repeat, bar, open, close, end };

  Kind kind = Kind::end;
  int line = 0;
  std::string_view text{};
  Symbol terminal{};
  uint32_t min = 0;  // of a repeat
  uint32_t max = 0;
};

inline InputError on_line(int line, std::string_view problem) {
  return InputError("line {}: {}", line, problem);
}

// The last lexeme is the end. Line ends in `text` are "\n".
std::vector<Lexeme> lex_gbnf(GrammarBuilder& builder, std::string_view text, const Tokenizer* tokenizer);

}  // namespace sluice::grammar
