#include "server/jinja/expression_parser.h"

#include <algorithm>
#include <array>

namespace sluice::jinja {
namespace {

struct Spelling {
  std::string_view word;
  Operator operation;
  int precedence;  // higher binds tighter
};

constexpr int kComparison = 0;
constexpr int kTightest = 4;

constexpr auto kOperators = std::to_array<Spelling>({
    {"==", Operator::equal, kComparison},
    {"!=", Operator::not_equal, kComparison},
    {"<", Operator::less, kComparison},
    {"<=", Operator::less_equal, kComparison},
    {">", Operator::greater, kComparison},
    {">=", Operator::greater_equal, kComparison},
    {"in", Operator::in, kComparison},
    {"+", Operator::add, 1},
    {"-", Operator::subtract, 1},
    {"~", Operator::concatenate, 2},
    {"*", Operator::multiply, 3},
    {"/", Operator::divide, 3},
    {"//", Operator::floor_divide, 3},
    {"%", Operator::modulo, 3},
    {"**", Operator::power, kTightest},
});

std::optional<Operator> accept_operator(TokenReader& tokens, int precedence) {
  if (precedence == kComparison && tokens.at("not") && tokens.at("in", 1)) {
    tokens.next();
    tokens.next();
    return Operator::not_in;
  }
  for (const Spelling& spelling : kOperators) {
    if (spelling.precedence == precedence && tokens.accept(spelling.word)) return spelling.operation;
  }
  return std::nullopt;
}

std::optional<Value> keyword_value(std::string_view name) {
  if (name == "true" || name == "True") return true;
  if (name == "false" || name == "False") return false;
  if (name == "none" || name == "None") return None{};
  return std::nullopt;
}

// Whether a test's one argument follows without brackets, as in `n is divisibleby 3`.
bool at_bare_argument(const TokenReader& tokens) {
  if (tokens.peek().kind == TokenKind::punctuation) return tokens.at("[") || tokens.at("{");
  return !tokens.at("else") && !tokens.at("or") && !tokens.at("and");
}

}  // namespace

Expression ExpressionParser::leaf(Kind kind, Value value) const {
  return {.kind = kind, .line = tokens_.peek().line, .value = std::move(value)};
}

void ExpressionParser::adopt(Expression& parent, Expression operand) const {
  parent.height = std::max(parent.height, operand.height + 1);
  tokens_.check_depth(parent.height);
  parent.operands.push_back(std::move(operand));
}

template <typename... Operands>
Expression ExpressionParser::node(Kind kind, Operands... operands) const {
  Expression parent = leaf(kind);
  (adopt(parent, std::move(operands)), ...);
  return parent;
}

// One item, or a tuple if there is a comma.
template <typename ParseItem>
Expression ExpressionParser::separated(ParseItem parse_item) {
  Expression first = parse_item();
  if (!tokens_.at(",")) return first;
  Expression items = node(Kind::tuple, std::move(first));
  while (tokens_.accept(",") && !tokens_.at(")") && !tokens_.at("}}") && !tokens_.at("%}") &&
         !tokens_.at("in")) {
    adopt(items, parse_item());
  }
  return items;
}

template <typename ParseItem>
void ExpressionParser::list_until(std::string_view closer, ParseItem parse_item) {
  while (!tokens_.at(closer)) {
    parse_item();
    if (!tokens_.accept(",")) break;
  }
  tokens_.expect(closer);
}

Expression ExpressionParser::tuple(Conditionals conditionals) {
  return separated([&] { return conditionals == Conditionals::allowed ? expression() : disjunction(); });
}

Expression ExpressionParser::target() {
  return separated([&] { return tokens_.nested([&] { return single_target(); }); });
}

Expression ExpressionParser::single_target() {
  if (tokens_.accept("(")) {
    Expression targets = target();
    tokens_.expect(")");
    return targets;
  }
  if (tokens_.peek().kind != TokenKind::name || keyword_value(tokens_.peek().spelling)) {
    tokens_.fail_expecting("a name to assign to");
  }
  Expression variable = primary();
  if (!tokens_.accept(".")) return variable;
  Expression attribute = node(Kind::attribute, std::move(variable));
  attribute.value = Text(tokens_.expect_name());
  return attribute;
}

Expression ExpressionParser::block_filters(bool first_is_bare) {
  Expression value = leaf(Kind::captured);
  while (std::exchange(first_is_bare, false) || tokens_.accept("|")) value = filter(std::move(value));
  return value;
}

Expression ExpressionParser::expression() {
  return tokens_.nested([&] {
    Expression value = disjunction();
    while (tokens_.accept("if")) {
      Expression condition = disjunction();
      Expression otherwise = tokens_.accept("else") ? expression() : leaf(Kind::constant);
      value = node(Kind::conditional, std::move(condition), std::move(value), std::move(otherwise));
    }
    return value;
  });
}

Expression ExpressionParser::disjunction() {
  Expression value = conjunction();
  while (tokens_.accept("or")) value = node(Kind::logical_or, std::move(value), conjunction());
  return value;
}

Expression ExpressionParser::conjunction() {
  Expression value = negation();
  while (tokens_.accept("and")) value = node(Kind::logical_and, std::move(value), negation());
  return value;
}

Expression ExpressionParser::negation() {
  if (!tokens_.accept("not")) return comparison();
  return node(Kind::logical_not, tokens_.nested([&] { return negation(); }));
}

Expression ExpressionParser::comparison() {
  Expression chain = node(Kind::comparison, binary(kComparison + 1));
  while (const auto operation = accept_operator(tokens_, kComparison)) {
    Expression link = node(Kind::binary, binary(kComparison + 1));
    link.operation = *operation;
    adopt(chain, std::move(link));
  }
  return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
}

Expression ExpressionParser::binary(int precedence) {
  if (precedence > kTightest) return with_filters(signed_value());
  Expression value = binary(precedence + 1);
  while (const auto operation = accept_operator(tokens_, precedence)) {
    value = node(Kind::binary, std::move(value), binary(precedence + 1));
    value.operation = *operation;
  }
  return value;
}

Expression ExpressionParser::signed_value() {
  if (!tokens_.at("-") && !tokens_.at("+")) return with_postfixes(primary());
  const Kind kind = tokens_.next().spelling == "-" ? Kind::negative : Kind::positive;
  return node(kind, tokens_.nested([&] { return signed_value(); }));
}

Expression ExpressionParser::primary() {
  if (tokens_.peek().kind == TokenKind::punctuation) return bracketed();
  if (tokens_.peek().kind != TokenKind::name) return literal();
  const auto keyword = keyword_value(tokens_.peek().spelling);
  Expression value = keyword ? leaf(Kind::constant, *keyword) : leaf(Kind::variable);
  const std::string& name = tokens_.next().spelling;
  if (!keyword) value.symbol = tokens_.mention(name);
  return value;
}

Expression ExpressionParser::literal() {
  const Token& token = tokens_.peek();
  if (token.kind == TokenKind::string) {
    std::string adjacent;
    while (tokens_.peek().kind == TokenKind::string) adjacent += tokens_.next().spelling;
    return leaf(Kind::constant, Text(adjacent));
  }
  std::optional<Value> number;
  if (token.kind == TokenKind::integer) number = parse_integer(token.spelling, 0);
  if (token.kind == TokenKind::real) number = parse_real(token.spelling);
  if (!number) tokens_.fail_expecting("a value");
  tokens_.next();
  return leaf(Kind::constant, *number);
}

Expression ExpressionParser::bracketed() {
  Expression value = leaf(Kind::tuple);
  if (tokens_.accept("(")) {
    if (!tokens_.at(")")) value = tuple();
    tokens_.expect(")");
  } else if (tokens_.accept("[")) {
    value.kind = Kind::list;
    list_until("]", [&] { adopt(value, expression()); });
  } else if (tokens_.accept("{")) {
    value.kind = Kind::dict;
    list_until("}", [&] {
      adopt(value, expression());
      tokens_.expect(":");
      adopt(value, expression());
    });
  } else {
    tokens_.fail_expecting("a value");
  }
  return value;
}

Expression ExpressionParser::with_postfixes(Expression value) {
  while (true) {
    if (tokens_.at("(")) {
      value = with_arguments(node(Kind::call, std::move(value)));
    } else if (tokens_.accept("[")) {
      value = subscript(std::move(value));
      tokens_.expect("]");
    } else if (!tokens_.accept(".")) {
      return value;
    } else if (tokens_.peek().kind == TokenKind::integer) {
      value = node(Kind::item, std::move(value), literal());
    } else {
      value = node(Kind::attribute, std::move(value));
      value.value = Text(tokens_.expect_name());
    }
  }
}

Expression ExpressionParser::subscript(Expression object) {
  const auto bound = [&] {
    return tokens_.at(":") || tokens_.at("]") ? leaf(Kind::constant, None{}) : tuple();
  };
  Expression access = node(Kind::item, std::move(object), bound());
  if (!tokens_.accept(":")) return access;
  access.kind = Kind::slice;
  adopt(access, bound());
  adopt(access, tokens_.accept(":") ? bound() : leaf(Kind::constant, None{}));
  return access;
}

Expression ExpressionParser::with_filters(Expression value) {
  while (true) {
    if (tokens_.accept("|")) {
      value = filter(std::move(value));
    } else if (tokens_.accept("is")) {
      const bool negated = tokens_.accept("not");
      value = test(std::move(value));
      if (negated) value = node(Kind::logical_not, std::move(value));
    } else if (tokens_.at("(")) {
      value = with_arguments(node(Kind::call, std::move(value)));
    } else {
      return value;
    }
  }
}

Expression ExpressionParser::filter(Expression input) {
  Expression call = node(Kind::filter, std::move(input));
  call.value = Text(tokens_.expect_name());
  call.builtin = find_filter(call.value.text().view());
  return tokens_.at("(") ? with_arguments(std::move(call)) : std::move(call);
}

Expression ExpressionParser::test(Expression input) {
  Expression call = node(Kind::test, std::move(input));
  call.value = Text(tokens_.expect_name());
  call.builtin = find_test(call.value.text().view());
  if (tokens_.at("(")) return with_arguments(std::move(call));
  if (at_bare_argument(tokens_)) adopt(call, with_postfixes(primary()));
  return call;
}

Expression ExpressionParser::with_arguments(Expression call) {
  tokens_.expect("(");
  list_until(")", [&] {
    if (tokens_.at("*") || tokens_.at("**")) {
      const Kind kind = tokens_.next().spelling == "*" ? Kind::spread : Kind::spread_named;
      adopt(call, node(kind, expression()));
    } else if (tokens_.at("=", 1)) {
      Expression named = leaf(Kind::named, Text(tokens_.expect_name()));
      tokens_.next();
      adopt(named, expression());
      adopt(call, std::move(named));
    } else {
      adopt(call, expression());
    }
  });
  return call;
}

}  // namespace sluice::jinja
