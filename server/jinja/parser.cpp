#include "server/jinja/parser.h"

#include <algorithm>

#include "server/jinja/expression_parser.h"

namespace sluice::jinja {
namespace {

using Kind = Expression::Kind;
using Conditionals = ExpressionParser::Conditionals;

// As in Jinja, an unknown filter or test under a condition is an error only if it is reached.
void require_known_builtins(const Expression& expression) {
  if (expression.kind == Kind::conditional) return;
  if ((expression.kind == Kind::filter || expression.kind == Kind::test) && expression.builtin == nullptr) {
    throw InputError("line {}: there is no {} named '{}'", expression.line,
                     expression.kind == Kind::filter ? "filter" : "test", expression.value.text().view());
  }
  for (const Expression& operand : expression.operands) require_known_builtins(operand);
}

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(tokenize(source)), expressions_(tokens_) {}

  Program program() {
    Block body = statements_until({});
    return {std::move(body), tokens_.names()};
  }

 private:
  Expression checked(Expression expression) const {
    if (open_ifs_ == 0) require_known_builtins(expression);
    return expression;
  }

  // Stops at the name of one of those tags, or at the end of the template if there are none.
  Block statements_until(std::initializer_list<std::string_view> tags) {
    Block block;
    while (tokens_.peek().kind != TokenKind::end) {
      if (tokens_.peek().kind == TokenKind::text) {
        const Token& token = tokens_.next();
        block.push_back({Output{{.line = token.line, .value = Text(token.spelling)}}});
      } else if (tokens_.accept("{{")) {
        block.push_back({Output{checked(expressions_.tuple())}});
        tokens_.expect("}}");
      } else {
        tokens_.expect("{%");
        if (std::ranges::any_of(tags, [&](std::string_view tag) { return tokens_.at(tag); })) return block;
        block.push_back(tokens_.nested([&] { return statement(); }));
        tokens_.expect("%}");
      }
    }
    if (!std::empty(tags)) tokens_.fail_expecting(fmt::format("'{}'", std::rbegin(tags)[0]));
    return block;
  }

  // Finishes the present tag, and reads on to one of those.
  Block body_until(std::initializer_list<std::string_view> tags) {
    tokens_.accept(":");
    tokens_.expect("%}");
    return statements_until(tags);
  }

  Block body_through(std::string_view end_tag) {
    Block body = body_until({end_tag});
    tokens_.next();
    return body;
  }

  Statement statement() {
    if (tokens_.accept("if")) return {if_statement()};
    if (tokens_.accept("for")) return {for_statement()};
    if (tokens_.accept("set")) return set_statement();
    if (tokens_.accept("macro")) return {macro_statement()};
    if (tokens_.accept("call")) return {call_statement()};
    if (tokens_.accept("with")) return {with_statement()};
    if (tokens_.accept("print")) return {Output{checked(expressions_.expression())}};
    if (tokens_.at("break") || tokens_.at("continue")) return {loop_control()};
    if (tokens_.accept("filter")) {
      return {Capture{.value = checked(expressions_.block_filters(true)), .body = body_through("endfilter")}};
    }
    // transformers' mark around the text that a model is trained on.
    if (tokens_.accept("generation")) return {With{.body = body_through("endgeneration")}};
    tokens_.fail(fmt::format("unknown or misplaced tag '{}'", tokens_.expect_name()));
  }

  If if_statement() {
    If node;
    ++open_ifs_;
    do {
      node.branches.push_back(
          {expressions_.tuple(Conditionals::excluded), body_until({"elif", "else", "endif"})});
    } while (tokens_.accept("elif"));
    if (tokens_.accept("else")) node.otherwise = body_until({"endif"});
    tokens_.expect("endif");
    --open_ifs_;
    return node;
  }

  For for_statement() {
    For node;
    node.target = expressions_.target();
    tokens_.expect("in");
    node.iterable = checked(expressions_.tuple(Conditionals::excluded));
    if (tokens_.accept("if")) node.condition = checked(expressions_.expression());
    node.recursive = tokens_.accept("recursive");
    const bool was_in_loop = std::exchange(in_loop_, true);
    node.body = body_until({"else", "endfor"});
    in_loop_ = was_in_loop;
    if (tokens_.accept("else")) node.otherwise = body_until({"endfor"});
    tokens_.expect("endfor");
    return node;
  }

  Flow loop_control() {
    if (!in_loop_) tokens_.fail(fmt::format("'{}' is outside a loop", tokens_.peek().spelling));
    return tokens_.next().spelling == "break" ? Flow::break_loop : Flow::continue_loop;
  }

  Statement set_statement() {
    Expression target = expressions_.target();
    if (tokens_.accept("=")) return {Assign{std::move(target), checked(expressions_.tuple())}};
    return {Capture{std::move(target), checked(expressions_.block_filters(false)), body_through("endset")}};
  }

  With with_statement() {
    With node;
    while (!tokens_.at("%}")) {
      if (!node.bindings.empty()) tokens_.expect(",");
      Expression target = expressions_.target();
      tokens_.expect("=");
      node.bindings.push_back({std::move(target), checked(expressions_.expression())});
    }
    node.body = body_through("endwith");
    return node;
  }

  Macro macro_statement() {
    Macro node;
    node.name = tokens_.mention(tokens_.expect_name());
    node.parameters = parameters();
    read_macro_body(node, "endmacro");
    return node;
  }

  CallBlock call_statement() {
    CallBlock node;
    if (tokens_.at("(")) node.caller.parameters = parameters();
    node.call = checked(expressions_.expression());
    if (node.call.kind != Kind::call) tokens_.fail("'call' needs a call of a macro");
    read_macro_body(node.caller, "endcall");
    return node;
  }

  std::vector<Macro::Parameter> parameters() {
    std::vector<Macro::Parameter> list;
    tokens_.expect("(");
    while (!tokens_.accept(")")) {
      if (!list.empty()) tokens_.expect(",");
      list.push_back({tokens_.mention(tokens_.expect_name()), std::nullopt});
      if (tokens_.accept("=")) list.back().default_value = checked(expressions_.expression());
    }
    return list;
  }

  void read_macro_body(Macro& macro, std::string_view end_tag) {
    const size_t callers = tokens_.mentions(kCaller);
    const size_t varargs = tokens_.mentions(kVarargs);
    const size_t kwargs = tokens_.mentions(kKwargs);
    const bool was_in_loop = std::exchange(in_loop_, false);
    macro.body = body_through(end_tag);
    in_loop_ = was_in_loop;
    const auto takes = [&](Symbol symbol, size_t before) {
      return tokens_.mentions(symbol) > before &&
             std::ranges::count(macro.parameters, symbol, &Macro::Parameter::symbol) == 0;
    };
    macro.takes_caller = takes(kCaller, callers);
    macro.takes_varargs = takes(kVarargs, varargs);
    macro.takes_kwargs = takes(kKwargs, kwargs);
  }

  TokenReader tokens_;
  ExpressionParser expressions_;
  int open_ifs_ = 0;
  bool in_loop_ = false;
};

}  // namespace

Program parse(std::string_view source) { return Parser(source).program(); }

}  // namespace sluice::jinja
