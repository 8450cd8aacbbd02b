// The arguments of one call. A callee takes its parameters in the order of its Python signature, each
// from the next positional argument or else by name.
#pragma once

#include <functional>

#include "server/jinja/value.h"

namespace sluice::jinja {

class Arguments {
 public:
  void add(Value value) { push(positional_, std::move(value)); }
  void add(const Text& name, Value value);

  std::optional<Value> take_if_given(std::string_view name);
  std::optional<Value> take_named(std::string_view name);
  Value take(std::string_view name);
  Value take(std::string_view name, const Value& absent) { return take_if_given(name).value_or(absent); }
  bool take_flag(std::string_view name, bool absent = false) { return take(name, absent).truthy(); }

  std::vector<Value> take_other_positional();  // *args
  std::shared_ptr<Dict> take_other_named();    // **kwargs

  [[nodiscard]] Arguments clone() const;

  // Throws InputError if an argument was never taken.
  void finish(std::string_view callee) const;

 private:
  std::vector<Value> positional_;
  size_t taken_ = 0;
  std::vector<std::pair<Text, Value>> named_;
};

// A value that a template can call.
Value make_function(std::function<Value(Arguments&)> body);

}  // namespace sluice::jinja
