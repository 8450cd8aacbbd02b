#include "engine/grammar/gbnf_lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

#include "engine/files/faults.h"
#include "engine/grammar/bytes.h"
#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice::grammar {
namespace {

using Kind = Lexeme::Kind;

bool is_name_part(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
}

class Lexer {
 public:
  Lexer(GrammarBuilder& builder, std::string_view text, const Tokenizer* tokenizer)
      : builder_(&builder), tokenizer_(tokenizer), rest_(text) {}

  Lexeme next() {
    skip_space();
    const std::string_view from = rest_;
    const int line = line_;
    try {
      Lexeme lexeme = read();
      lexeme.line = line;
      lexeme.text = from.substr(0, from.size() - rest_.size());
      return lexeme;
    } catch (const InputError& error) {
      throw on_line(line, error.what());
    }
  }

 private:
  Lexeme read() {
    if (rest_.empty()) return {.kind = Kind::end};
    if (take("::=")) return {.kind = Kind::defined_as};
    if (take("|")) return {.kind = Kind::bar};
    if (take("(")) return {.kind = Kind::open};
    if (take(")")) return {.kind = Kind::close};
    if (take("*")) return {.kind = Kind::repeat, .min = 0, .max = kUnbounded};
    if (take("+")) return {.kind = Kind::repeat, .min = 1, .max = kUnbounded};
    if (take("?")) return {.kind = Kind::repeat, .min = 0, .max = 1};
    if (take("{")) return counts();
    if (!is_name_part(rest_[0])) return {.kind = Kind::terminal, .terminal = terminal()};
    advance(std::ranges::find_if_not(rest_, is_name_part) - rest_.begin());
    return {.kind = Kind::name};
  }

  Symbol terminal() {
    if (take(".")) return builder_->any_character();
    if (take("\"")) return literal();
    if (take("[^")) return builder_->characters_except(ranges());
    if (take("[")) return builder_->characters(ranges());
    if (rest_.starts_with("<")) return builder_->token(token());
    if (take("!")) return builder_->token_except(token());
    fail("a name, a terminal or an operator");
  }

  Lexeme counts() {
    skip_space();
    const uint32_t min = number();
    uint32_t max = min;
    skip_space();
    if (take(",")) {
      skip_space();
      max = rest_.starts_with("}") ? kUnbounded : number();
      skip_space();
    }
    expect("}");
    if (min > max) throw InputError("a repeat of at least {} and at most {} is impossible", min, max);
    return {.kind = Kind::repeat, .min = min, .max = max};
  }

  Symbol literal() {
    std::string text;
    while (!take("\"")) append_character(text, static_cast<int32_t>(character("a closing quote")));
    return builder_->literal(text);
  }

  std::vector<CharacterRange> ranges() {
    std::vector<CharacterRange> ranges;
    while (!take("]")) {
      const char32_t first = character("a closing ]");
      const char32_t last = !rest_.starts_with("-]") && take("-") ? character("a closing ]") : first;
      if (last < first) {
        throw InputError("the range from U+{:04X} to U+{:04X} runs backwards", uint32_t{first},
                         uint32_t{last});
      }
      ranges.push_back({first, last});
    }
    return ranges;
  }

  char32_t character(std::string_view closer) {
    if (rest_.empty()) fail(closer);
    if (take("\\")) return escape();
    const Character found = first_character(rest_);
    if (!found.valid()) throw InputError("the text is not valid UTF-8");
    advance(found.size);
    return found.code;
  }

  char32_t escape() {
    if (take("n")) return '\n';
    if (take("r")) return '\r';
    if (take("t")) return '\t';
    if (take("x")) return code_point(2);
    if (take("u")) return code_point(4);
    if (take("U")) return code_point(8);
    if (rest_.empty() || std::ispunct(static_cast<unsigned char>(rest_[0])) == 0) {
      fail("n, r, t, x, u, U or punctuation after a backslash");
    }
    return advance(1)[0];
  }

  char32_t code_point(size_t digits) {
    const std::string_view hex = rest_.substr(0, digits);
    uint32_t code = 0;
    if (hex.size() < digits || std::from_chars(hex.begin(), hex.end(), code, 16).ptr != hex.end()) {
      fail(fmt::format("{} hexadecimal digits", digits));
    }
    if (code > kLastCharacter) throw InputError("U+{:X} is beyond Unicode", code);
    advance(digits);
    return code;
  }

  Token token() {
    if (!rest_.starts_with("<")) fail("a token after !");
    if (tokenizer_ == nullptr) throw InputError("tokens cannot be named here");
    if (take("<[")) {
      const auto id = static_cast<Token>(number());
      expect("]>");
      if (id >= tokenizer_->size())
        throw InputError("there is no token {}: the last is {}", id, tokenizer_->size() - 1);
      return id;
    }
    const size_t close = rest_.find('>');
    if (close == std::string_view::npos) fail("a token that ends with >");
    const std::string_view spelling = advance(close + 1);
    const std::vector<Token> tokens = tokenizer_->encode(spelling);
    if (tokens.size() != 1) throw InputError("{} is not one token of this model", excerpt(spelling));
    return tokens[0];
  }

  uint32_t number() {
    int32_t value = -1;
    const char* end = std::from_chars(rest_.begin(), rest_.end(), value).ptr;
    if (value < 0) fail("a number from 0 to 2147483647");
    advance(end - rest_.begin());
    return value;
  }

  void skip_space() {
    while (true) {
      advance(rest_.find_first_not_of(" \t\n"));
      if (!rest_.starts_with("#")) return;
      advance(rest_.find('\n'));
    }
  }

  std::string_view advance(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(std::string_view text) { return rest_.starts_with(text) && !advance(text.size()).empty(); }

  void expect(std::string_view text) {
    if (!take(text)) fail(text);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    const std::string_view found = rest_.substr(0, rest_.find('\n', 1));
    throw InputError("expected {}, found {}", expected, found.empty() ? "the end" : excerpt(found));
  }

  GrammarBuilder* builder_;
  const Tokenizer* tokenizer_;
  std::string_view rest_;
  int line_ = 1;
};

}  // namespace

std::vector<Lexeme> lex_gbnf(GrammarBuilder& builder, std::string_view text, const Tokenizer* tokenizer) {
  Lexer lexer(builder, text, tokenizer);
  std::vector<Lexeme> lexemes = {lexer.next()};
  while (lexemes.back().kind != Kind::end) lexemes.push_back(lexer.next());
  return lexemes;
}

}  // namespace sluice::grammar
