#include "server/jinja/interpreter.h"

#include "server/jinja/loop.h"
#include "server/jinja/printing.h"

namespace sluice::jinja {
namespace {

Value global_value(const Text& name, const Dict& variables) {
  if (const Value* given = variables.find(name.view())) return *given;
  const Builtin* function = find_global(name.view());
  if (function == nullptr) return Undefined{name};
  return make_function([function](Arguments& arguments) { return function->call({}, arguments); });
}

}  // namespace

Text Interpreter::run(const Dict& variables) {
  std::vector<Value> globals;
  for (const Text& name : program_.names) push(globals, global_value(name, variables));
  const auto scope = make_object<Scope>(std::move(globals));
  Text out;
  execute(program_.body, *scope, out);
  return out;
}

Flow Interpreter::execute(const Block& block, Scope& scope, Text& out) {
  const Nesting nesting;
  for (const Statement& statement : block) {
    const Flow flow =
        std::visit([&](const auto& node) { return this->execute(node, scope, out); }, statement.node);
    if (flow != Flow::proceed) return flow;
  }
  return Flow::proceed;
}

Flow Interpreter::execute(const Output& node, Scope& scope, Text& out) {
  out.append(to_text(evaluate(node.value, scope)));
  return Flow::proceed;
}

Flow Interpreter::execute(const If& node, Scope& scope, Text& out) {
  for (const auto& [condition, body] : node.branches) {
    if (evaluate(condition, scope).truthy()) return execute(body, scope, out);
  }
  return node.otherwise.empty() ? Flow::proceed : execute(node.otherwise, scope, out);
}

Flow Interpreter::execute(const For& node, Scope& scope, Text& out) {
  return run_loop(node, evaluate(node.iterable, scope), 0, scope, out);
}

Flow Interpreter::run_loop(const For& node, const Value& iterable, int depth, Scope& scope, Text& out) {
  // A template may keep `loop` after the loop ends, so these functions own the scopes that they use.
  Loop::Condition condition;
  if (node.condition) {
    condition = [this, &node, &scope, owner = scope.shared_from_this()](const Value& item) {
      const auto inner = scope.make_child();
      assign(node.target, item, *inner);
      return evaluate(*node.condition, *inner).truthy();
    };
  }
  Loop::Recursion recursion;
  if (node.recursive) {
    recursion = [this, &node, &scope, owner = scope.shared_from_this(), depth](const Value& children) {
      Text nested;
      run_loop(node, children, depth + 1, scope, nested);
      return nested;
    };
  }
  const auto loop = make_object<Loop>(iterable, depth, std::move(condition), std::move(recursion));
  const Value loop_variable = loop;
  const auto inner = scope.make_child();
  bool finished_a_turn = false;  // Jinja runs `else` even if there were items, when each was cut short
  while (const auto item = loop->next()) {
    inner->clear();
    inner->set(kLoop, loop_variable);
    assign(node.target, *item, *inner);
    const Flow flow = execute(node.body, *inner, out);
    if (flow == Flow::break_loop) break;
    finished_a_turn = finished_a_turn || flow == Flow::proceed;
  }
  inner->clear();
  return finished_a_turn ? Flow::proceed : execute(node.otherwise, *inner, out);
}

Flow Interpreter::execute(const Assign& node, Scope& scope, Text& /*out*/) {
  assign(node.target, evaluate(node.value, scope), scope);
  return Flow::proceed;
}

void Interpreter::assign(const Expression& target, const Value& value, Scope& scope) {
  Budget::spend(1);
  if (target.kind == Expression::Kind::variable) {
    scope.set(target.symbol, value);
  } else if (target.kind == Expression::Kind::attribute) {
    const Value object = evaluate(target.operands[0], scope);
    const auto* space = dynamic_cast<const Namespace*>(object.if_object());
    if (space == nullptr) object.refuse("a namespace to assign in");
    space->attributes->may_form_cycle();
    space->attributes->set(target.value, value);
  } else {
    const Nesting nesting;
    const Items items = unpack(value, target.operands.size());
    for (size_t i = 0; i < target.operands.size(); ++i) assign(target.operands[i], items[i], scope);
  }
}

Flow Interpreter::execute(const Capture& node, Scope& scope, Text& out) {
  const auto inner = scope.make_child();
  Text body;
  if (const Flow flow = execute(node.body, *inner, body); flow != Flow::proceed) return flow;
  captured_ = std::move(body);  // it is the first operand to be evaluated
  const Value value = evaluate(node.value, *inner);
  if (node.target) {
    assign(*node.target, value, scope);
  } else {
    out.append(to_text(value));
  }
  return Flow::proceed;
}

Flow Interpreter::execute(const With& node, Scope& scope, Text& out) {
  const auto inner = scope.make_child();
  for (const auto& [target, value] : node.bindings) assign(target, evaluate(value, scope), *inner);
  return execute(node.body, *inner, out);
}

Flow Interpreter::execute(const Macro& node, Scope& scope, Text& /*out*/) {
  scope.may_form_cycle();
  scope.set(node.name, make_macro(node, scope));
  return Flow::proceed;
}

Flow Interpreter::execute(const CallBlock& node, Scope& scope, Text& out) {
  const Value caller = make_macro(node.caller, scope);
  out.append(to_text(evaluate_call(node.call, scope, &caller)));
  return Flow::proceed;
}

// A macro sees the scope that it was defined in, as that is when it is called.
Value Interpreter::make_macro(const Macro& macro, Scope& scope) {
  return make_function([this, &macro, &scope, owner = scope.shared_from_this()](Arguments& arguments) {
    const auto inner = scope.make_child();
    bind_arguments(macro, arguments, *inner);
    Text out;
    execute(macro.body, *inner, out);
    return out;
  });
}

void Interpreter::bind_arguments(const Macro& macro, Arguments& arguments, Scope& scope) {
  std::vector<const Macro::Parameter*> defaulted;
  for (const Macro::Parameter& parameter : macro.parameters) {
    Budget::spend(2);
    const Text& name = program_.names[parameter.symbol];
    auto value = arguments.take_if_given(name.view());
    if (!value && parameter.default_value) defaulted.push_back(&parameter);
    scope.set(parameter.symbol, std::move(value).value_or(Undefined{name}));
  }
  if (macro.takes_caller)
    scope.set(kCaller, arguments.take_named("caller").value_or(Undefined{program_.names[kCaller]}));
  if (macro.takes_varargs)
    scope.set(kVarargs, make_list(arguments.take_other_positional(), List::Kind::tuple));
  if (macro.takes_kwargs) scope.set(kKwargs, arguments.take_other_named());
  arguments.finish(program_.names[macro.name].view());
  for (const auto* parameter : defaulted)
    scope.set(parameter->symbol, evaluate(*parameter->default_value, scope));
}

}  // namespace sluice::jinja
