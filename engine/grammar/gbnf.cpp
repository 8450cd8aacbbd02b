#include "engine/grammar/gbnf.h"

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/files/faults.h"
#include "engine/grammar/gbnf_lexer.h"
#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

using grammar::Lexeme;
using grammar::on_line;
using Kind = Lexeme::Kind;

constexpr size_t kLongestText = size_t{1} << 20;
constexpr int kDeepestGroup = 1000;

// Builds each rule after those that it uses. Only recursion then needs a declared rule, and the rest of the
// grammar stays regular.
class GbnfParser {
 public:
  GbnfParser(GrammarBuilder& builder, std::vector<Lexeme> lexemes)
      : builder_(&builder), lexemes_(std::move(lexemes)) {}

  Symbol parse() {
    if (!ends_rule(0)) fail(0, "a rule such as root ::= ...");
    for (size_t at = 0; at < lexemes_.size(); ++at) {
      if (!starts_rule(at)) continue;
      named_[lexemes_[at].text] = rules_.size();  // of two with one name, the last counts
      rules_.push_back({.body = at + 2, .unvisited = at + 2});
    }
    for (Definition& rule : rules_) build_with_its_parts(rule);
    if (!named_.contains("root")) throw InputError("there is no rule named root");
    return rules_[named_["root"]].symbol.value();
  }

 private:
  struct Definition {
    size_t body = 0;       // the index of its first lexeme
    size_t unvisited = 0;  // and of the first that the search for its parts has not passed
    bool visited = false;
    std::optional<Symbol> symbol{};
  };

  bool starts_rule(size_t at) const {
    return lexemes_[at].kind == Kind::name && lexemes_[at + 1].kind == Kind::defined_as;
  }

  bool ends_rule(size_t at) const { return lexemes_[at].kind == Kind::end || starts_rule(at); }

  Definition& definition(const Lexeme& name) {
    const auto found = named_.find(name.text);
    if (found == named_.end()) throw on_line(name.line, "there is no rule named " + excerpt(name.text));
    return rules_[found->second];
  }

  // Depth first, with a stack of its own, since a chain of rules may be long.
  void build_with_its_parts(Definition& first) {
    std::vector<Definition*> stack;
    const auto visit = [&](Definition& rule) {
      if (!std::exchange(rule.visited, true)) stack.push_back(&rule);
    };
    visit(first);
    while (!stack.empty()) {
      Definition& rule = *stack.back();
      if (ends_rule(rule.unvisited)) {
        build(rule);
        stack.pop_back();
      } else if (const Lexeme& lexeme = lexemes_[rule.unvisited++]; lexeme.kind == Kind::name) {
        visit(definition(lexeme));
      }
    }
  }

  void build(Definition& rule) {
    at_ = rule.body;
    const Symbol body = alternatives(0);
    if (!ends_rule(at_)) fail(at_, "a name, a terminal or a group");
    if (rule.symbol) {
      builder_->define(*rule.symbol, body);
    } else {
      rule.symbol = body;
    }
  }

  Symbol alternatives(int depth) {
    std::vector<Symbol> options = {sequence(depth)};
    while (take(Kind::bar)) options.push_back(sequence(depth));
    return builder_->choice(options);
  }

  Symbol sequence(int depth) {
    std::vector<Symbol> parts;
    while (!ends_rule(at_)) {
      const Lexeme& lexeme = lexemes_[at_];
      if (take(Kind::terminal)) {
        parts.push_back(lexeme.terminal);
      } else if (take(Kind::name)) {
        std::optional<Symbol>& symbol = definition(lexeme).symbol;
        if (!symbol) symbol = builder_->declare();
        parts.push_back(*symbol);
      } else if (take(Kind::open)) {
        parts.push_back(group(lexeme.line, depth + 1));
      } else if (!parts.empty() && take(Kind::repeat)) {
        parts.back() = builder_->repeat(parts.back(), lexeme.min, lexeme.max);
      } else {
        break;
      }
    }
    return builder_->sequence(parts);
  }

  Symbol group(int line, int depth) {
    if (depth > kDeepestGroup)
      throw on_line(line, fmt::format("groups nest more than {} deep", kDeepestGroup));
    const Symbol symbol = alternatives(depth);
    if (ends_rule(at_)) throw on_line(line, "a ( is never closed");
    if (!take(Kind::close)) fail(at_, "a name, a terminal or a group");
    return symbol;
  }

  bool take(Kind kind) {
    if (lexemes_[at_].kind != kind) return false;
    ++at_;
    return true;
  }

  [[noreturn]] void fail(size_t at, std::string_view expected) const {
    throw on_line(lexemes_[at].line,
                  fmt::format("expected {}, found {}", expected, excerpt(lexemes_[at].text)));
  }

  GrammarBuilder* builder_;
  std::vector<Lexeme> lexemes_;
  std::vector<Definition> rules_;
  std::unordered_map<std::string_view, size_t> named_;  // indices of rules
  size_t at_ = 0;                                       // the next lexeme of the rule being built
};

}  // namespace

Symbol parse_gbnf(GrammarBuilder& builder, std::string_view text, const Tokenizer* tokenizer) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.size() > kLongestText) throw InputError("the grammar is longer than {} bytes", kLongestText);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string lines = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  return GbnfParser(builder, grammar::lex_gbnf(builder, lines, tokenizer)).parse();
}

std::shared_ptr<const Grammar> compile_gbnf(std::string_view text, const Tokenizer* tokenizer) {
  GrammarBuilder builder;
  return builder.compile(parse_gbnf(builder, text, tokenizer));
}

}  // namespace sluice
