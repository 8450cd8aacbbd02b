// A parsed template. It holds no list or dict, so renderings on any number of threads may share it.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "server/jinja/arithmetic.h"
#include "server/jinja/builtins.h"

namespace sluice::jinja {

// A variable's name, as an index into Program::names. The language binds the first few itself.
using Symbol = uint32_t;
constexpr Symbol kLoop = 0;
constexpr Symbol kCaller = 1;
constexpr Symbol kVarargs = 2;
constexpr Symbol kKwargs = 3;

struct Expression {
  // Each kind, with its operands in order.
  enum class Kind : uint8_t {
    constant,
    variable,
    captured,      // the output of the block that a filter is applied to
    list,          // items
    tuple,         // items
    dict,          // key, value, key, value, ...
    attribute,     // object
    item,          // object, key
    slice,         // object, start, stop, step
    call,          // callee, arguments
    filter,        // input, arguments
    test,          // input, arguments
    named,         // value: the argument name=value
    spread,        // iterable: the argument *iterable
    spread_named,  // dict: the argument **dict
    negative,      // number
    positive,      // number
    binary,        // left, right
    comparison,    // left, then one `binary` for each link of the chain, holding only its right
    logical_not,   // value
    logical_and,   // left, right
    logical_or,    // left, right
    conditional,   // condition, if true, if false
  };

  Kind kind = Kind::constant;
  int line = 0;
  int height = 1;  // of the tree from here down
  std::vector<Expression> operands{};
  Value value{};  // a constant, or the name of an attribute, a filter, a test or an argument
  Symbol symbol = 0;
  Operator operation = Operator::add;
  const Builtin* builtin = nullptr;  // null for a filter or test that does not exist
};

struct Statement;
using Block = std::vector<Statement>;

// A target is a variable, an attribute of a namespace, or a tuple of targets.
struct Assign {
  Expression target;
  Expression value;
};

struct Output {
  Expression value;
};

struct If {
  struct Branch {
    Expression condition;
    Block body;
  };
  std::vector<Branch> branches;
  Block otherwise;
};

struct For {
  Expression target{};
  Expression iterable{};
  std::optional<Expression> condition{};
  bool recursive = false;
  Block body;
  Block otherwise;
};

// `set` and `filter` blocks: the body's output goes through `value`, to the target or else the output.
struct Capture {
  std::optional<Expression> target{};
  Expression value{};
  Block body;
};

struct With {
  std::vector<Assign> bindings{};
  Block body;
};

struct Macro {
  struct Parameter {
    Symbol symbol;
    std::optional<Expression> default_value;
  };
  Symbol name = kCaller;
  std::vector<Parameter> parameters{};
  Block body;
  // A macro takes these three only if its body mentions them.
  bool takes_caller = false;
  bool takes_varargs = false;
  bool takes_kwargs = false;
};

struct CallBlock {
  Expression call{};
  Macro caller;
};

enum class Flow : uint8_t { proceed, break_loop, continue_loop };

struct Statement {
  std::variant<Output, If, For, Assign, Capture, With, Macro, CallBlock, Flow> node;
};

struct Program {
  Block body;
  std::vector<Text> names;  // by Symbol
};

}  // namespace sluice::jinja
