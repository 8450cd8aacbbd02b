// Parses what stands inside a tag, with Jinja's precedence. From the loosest: if-else, or, and, not,
// comparisons, + and -, ~, * / // and %, **, filters and tests, signs, and last . [] and ().
#pragma once

#include "server/jinja/token_reader.h"

namespace sluice::jinja {

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenReader& tokens) : tokens_(tokens) {}

  Expression expression();

  // One expression, or a tuple of them without its brackets. After `for` and `if`, an `if` is not theirs.
  enum class Conditionals : uint8_t { allowed, excluded };
  Expression tuple(Conditionals conditionals = Conditionals::allowed);

  Expression target();

  // The filters of a `set` or `filter` block. With `first_is_bare`, no "|" comes before the first.
  Expression block_filters(bool first_is_bare);

 private:
  using Kind = Expression::Kind;

  [[nodiscard]] Expression leaf(Kind kind, Value value = {}) const;
  void adopt(Expression& parent, Expression operand) const;
  template <typename... Operands>
  [[nodiscard]] Expression node(Kind kind, Operands... operands) const;
  template <typename ParseItem>
  Expression separated(ParseItem parse_item);
  template <typename ParseItem>
  void list_until(std::string_view closer, ParseItem parse_item);

  Expression disjunction();
  Expression conjunction();
  Expression negation();
  Expression comparison();
  Expression binary(int precedence);
  Expression signed_value();
  Expression primary();
  Expression literal();
  Expression bracketed();
  Expression with_postfixes(Expression value);
  Expression with_filters(Expression value);
  Expression subscript(Expression object);
  Expression filter(Expression input);
  Expression test(Expression input);
  Expression with_arguments(Expression call);
  Expression single_target();

  TokenReader& tokens_;
};

}  // namespace sluice::jinja
