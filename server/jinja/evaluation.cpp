// The interpreter's expressions. Operands are evaluated from left to right.
#include "server/jinja/access.h"
#include "server/jinja/interpreter.h"

namespace sluice::jinja {

using Kind = Expression::Kind;

Value Interpreter::evaluate(const Expression& expression, const Scope& scope) {
  const Nesting nesting;
  line_ = expression.line;
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], scope); };
  switch (expression.kind) {
    case Kind::constant: return expression.value;
    case Kind::variable: return scope.get(expression.symbol);
    case Kind::captured: return std::exchange(captured_, {});
    case Kind::list:
    case Kind::tuple:
    case Kind::dict: return evaluate_collection(expression, scope);
    case Kind::attribute: return get_attribute(operand(0), expression.value.text());
    case Kind::call: return evaluate_call(expression, scope);
    case Kind::filter:
    case Kind::test: return evaluate_builtin(expression, scope);
    case Kind::comparison: return evaluate_comparison(expression, scope);
    case Kind::logical_not: return !operand(0).truthy();
    case Kind::conditional: return operand(operand(0).truthy() ? 1 : 2);
    default: return evaluate_operation(expression, scope);
  }
}

Value Interpreter::evaluate_operation(const Expression& expression, const Scope& scope) {
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], scope); };
  Value left = operand(0);
  switch (expression.kind) {
    case Kind::logical_and: return left.truthy() ? operand(1) : std::move(left);
    case Kind::logical_or: return left.truthy() ? std::move(left) : operand(1);
    case Kind::negative: return negate(left);
    case Kind::positive: return negate(negate(left));
    case Kind::item: return get_item(left, operand(1));
    case Kind::slice: {
      const Value start = operand(1);
      const Value stop = operand(2);
      return get_slice(left, start, stop, operand(3));
    }
    default: return apply(expression.operation, left, operand(1));
  }
}

Value Interpreter::evaluate_comparison(const Expression& expression, const Scope& scope) {
  Value left = evaluate(expression.operands[0], scope);
  for (const Expression& link : std::span(expression.operands).subspan(1)) {
    Value right = evaluate(link.operands[0], scope);
    if (!apply(link.operation, left, right).truthy()) return false;
    left = std::move(right);
  }
  return true;
}

Value Interpreter::evaluate_collection(const Expression& expression, const Scope& scope) {
  std::vector<Value> items;
  for (const Expression& operand : expression.operands) push(items, evaluate(operand, scope));
  if (expression.kind != Kind::dict) {
    return make_list(std::move(items), expression.kind == Kind::list ? List::Kind::list : List::Kind::tuple);
  }
  auto dict = make_object<Dict>();
  for (size_t i = 0; i < items.size(); i += 2) dict->set(std::move(items[i]), std::move(items[i + 1]));
  return dict;
}

Value Interpreter::evaluate_builtin(const Expression& expression, const Scope& scope) {
  const Builtin* builtin = expression.builtin;
  if (builtin == nullptr) {
    builtin =
        &(expression.kind == Kind::filter ? require_filter : require_test)(expression.value.text().view());
  }
  const Value input = evaluate(expression.operands[0], scope);
  Arguments arguments = evaluate_arguments(expression, scope);
  return builtin->call(input, arguments);
}

Value Interpreter::evaluate_call(const Expression& expression, const Scope& scope, const Value* caller) {
  const Value callee = evaluate(expression.operands[0], scope);
  if (callee.if_object() == nullptr) callee.refuse("something to call");
  Arguments arguments = evaluate_arguments(expression, scope);
  if (caller != nullptr) arguments.add(program_.names[kCaller], *caller);
  return callee.if_object()->call(arguments);
}

Arguments Interpreter::evaluate_arguments(const Expression& call, const Scope& scope) {
  Arguments arguments;
  for (const Expression& argument : std::span(call.operands).subspan(1)) {
    const bool wrapped =
        argument.kind == Kind::named || argument.kind == Kind::spread || argument.kind == Kind::spread_named;
    Value value = evaluate(wrapped ? argument.operands[0] : argument, scope);
    if (argument.kind == Kind::named) {
      arguments.add(argument.value.text(), std::move(value));
    } else if (argument.kind == Kind::spread) {
      for (const Value& item : Items(value)) arguments.add(item);
    } else if (argument.kind == Kind::spread_named) {
      for (const auto& [name, item] : value.dict().entries()) arguments.add(name.text(), item);
    } else {
      arguments.add(std::move(value));
    }
  }
  line_ = call.line;
  return arguments;
}

}  // namespace sluice::jinja
