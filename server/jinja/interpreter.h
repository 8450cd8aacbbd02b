// Runs a program once, by walking its tree. Statements are in interpreter.cpp, and expressions in
// evaluation.cpp.
#pragma once

#include "server/jinja/scope.h"

namespace sluice::jinja {

class Interpreter {
 public:
  explicit Interpreter(const Program& program) : program_(program) {}

  Text run(const Dict& variables);

  // Of the expression that was last at work: the place of an error.
  [[nodiscard]] int line() const { return line_; }

 private:
  Flow execute(const Block& block, Scope& scope, Text& out);
  Flow execute(const Output& node, Scope& scope, Text& out);
  Flow execute(const If& node, Scope& scope, Text& out);
  Flow execute(const For& node, Scope& scope, Text& out);
  Flow execute(const Assign& node, Scope& scope, Text& out);
  Flow execute(const Capture& node, Scope& scope, Text& out);
  Flow execute(const With& node, Scope& scope, Text& out);
  Flow execute(const Macro& node, Scope& scope, Text& out);
  Flow execute(const CallBlock& node, Scope& scope, Text& out);
  static Flow execute(Flow flow, Scope& /*scope*/, Text& /*out*/) { return flow; }

  Flow run_loop(const For& node, const Value& iterable, int depth, Scope& scope, Text& out);
  Value make_macro(const Macro& macro, Scope& scope);
  void bind_arguments(const Macro& macro, Arguments& arguments, Scope& scope);
  void assign(const Expression& target, const Value& value, Scope& scope);

  Value evaluate(const Expression& expression, const Scope& scope);
  Value evaluate_collection(const Expression& expression, const Scope& scope);
  Value evaluate_operation(const Expression& expression, const Scope& scope);
  Value evaluate_comparison(const Expression& expression, const Scope& scope);
  Value evaluate_builtin(const Expression& expression, const Scope& scope);
  Value evaluate_call(const Expression& expression, const Scope& scope, const Value* caller = nullptr);
  Arguments evaluate_arguments(const Expression& call, const Scope& scope);

  const Program& program_;
  Text captured_;  // the output of the block whose filters are being applied
  int line_ = 1;
};

}  // namespace sluice::jinja
