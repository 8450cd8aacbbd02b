// Everything that a template can name without defining it: filters, tests, methods and global functions.
// Each is one row of a table, in the file named for that table.
#pragma once

#include <span>

#include "engine/error.h"
#include "server/jinja/arguments.h"

namespace sluice::jinja {

// `self` is the input of a filter or a test, or the receiver of a method. A global function has none.
struct Builtin {
  std::string_view name;
  Value (*function)(const Value& self, Arguments& arguments);

  Value call(const Value& self, Arguments& arguments) const;
};

std::span<const Builtin> text_filters();
std::span<const Builtin> layout_filters();
std::span<const Builtin> number_filters();
std::span<const Builtin> collection_filters();
std::span<const Builtin> predicates();  // Jinja's tests
std::span<const Builtin> string_methods();
std::span<const Builtin> list_methods();
std::span<const Builtin> dict_methods();
std::span<const Builtin> globals();

// Null if there is none of that name.
const Builtin* find_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_method(const Value& receiver, std::string_view name);
const Builtin* find_global(std::string_view name);

// These throw InputError instead.
const Builtin& require_filter(std::string_view name);
const Builtin& require_test(std::string_view name);

// Python's dict.update(): from a dict or a list of pairs, then from named arguments.
void update(Dict& dict, Arguments& arguments);

// What `namespace()` gives: the one kind of object whose attributes `set` can assign.
struct Namespace final : Object {
  [[nodiscard]] std::string_view type_name() const override { return "Namespace"; }
  std::optional<Value> attribute(std::string_view name) override;

  const std::shared_ptr<Dict> attributes = make_object<Dict>();
};

// The template called `raise_exception`: the message is its own.
class Refusal : public InputError {
 public:
  explicit Refusal(std::string_view message) : InputError("{}", message) {}
};

}  // namespace sluice::jinja
