// Jinja's tests, as in `value is defined`.
#include <array>

#include "server/jinja/access.h"
#include "server/jinja/arithmetic.h"
#include "server/jinja/builtins.h"
#include "server/jinja/comparison.h"
#include "server/jinja/printing.h"

namespace sluice::jinja {
namespace {

template <typename T>
Value is_a(const Value& self, Arguments& /*arguments*/) {
  return self.is<T>();
}

template <bool kWanted>
Value is_boolean(const Value& self, Arguments& /*arguments*/) {
  return self.is<bool>() && self.truthy() == kWanted;
}

template <Operator kOperator>
Value relates(const Value& self, Arguments& arguments) {
  return apply(kOperator, self, arguments.take("other"));
}

bool leaves(const Value& number, const Value& divisor, int remainder) {
  return equal(apply(Operator::modulo, number, divisor), remainder);
}

Value ask_string(const Value& self, std::string_view method, Arguments& arguments) {
  const Value text = to_text(self);
  return find_method(text, method)->call(text, arguments);
}

// Jinja's Undefined defines every special method, if only to raise an error, and so passes these two.
Value is_callable(const Value& self, Arguments& /*arguments*/) {
  return self.is<Undefined>() || (self.if_object() != nullptr && self.if_object()->callable());
}

Value is_sequence(const Value& self, Arguments& /*arguments*/) {
  return self.if_list() ? self.if_list()->is_indexed() : is_iterable(self);
}

using Self = const Value&;

constexpr auto kTests = std::to_array<Builtin>({
    {"defined", [](Self self, Arguments&) -> Value { return !self.is<Undefined>(); }},
    {"undefined", is_a<Undefined>},
    {"none", is_a<None>},
    {"boolean", is_a<bool>},
    {"true", is_boolean<true>},
    {"false", is_boolean<false>},
    {"integer", is_a<Integer>},
    {"float", is_a<double>},
    {"number", [](Self self, Arguments&) -> Value { return self.is_number(); }},
    {"string", is_a<Text>},
    {"mapping", [](Self self, Arguments&) -> Value { return self.if_dict() != nullptr; }},
    {"iterable", [](Self self, Arguments&) -> Value { return is_iterable(self); }},
    {"sequence", is_sequence},
    {"callable", is_callable},
    {"escaped", [](Self self, Arguments&) -> Value { return self.is<Text>() && self.text().is_markup(); }},
    {"even", [](Self self, Arguments&) -> Value { return leaves(self, 2, 0); }},
    {"odd", [](Self self, Arguments&) -> Value { return leaves(self, 2, 1); }},
    {"divisibleby",
     [](Self self, Arguments& arguments) -> Value { return leaves(self, arguments.take("num"), 0); }},
    {"lower", [](Self self, Arguments& arguments) { return ask_string(self, "islower", arguments); }},
    {"upper", [](Self self, Arguments& arguments) { return ask_string(self, "isupper", arguments); }},
    {"filter", [](Self self, Arguments&) -> Value { return find_filter(to_text(self).view()) != nullptr; }},
    {"test", [](Self self, Arguments&) -> Value { return find_test(to_text(self).view()) != nullptr; }},
    {"sameas",
     [](Self self, Arguments& arguments) -> Value { return identical(self, arguments.take("other")); }},
    {"in", relates<Operator::in>},
    {"==", relates<Operator::equal>},
    {"eq", relates<Operator::equal>},
    {"equalto", relates<Operator::equal>},
    {"!=", relates<Operator::not_equal>},
    {"ne", relates<Operator::not_equal>},
    {"<", relates<Operator::less>},
    {"lt", relates<Operator::less>},
    {"lessthan", relates<Operator::less>},
    {"<=", relates<Operator::less_equal>},
    {"le", relates<Operator::less_equal>},
    {">", relates<Operator::greater>},
    {"gt", relates<Operator::greater>},
    {"greaterthan", relates<Operator::greater>},
    {">=", relates<Operator::greater_equal>},
    {"ge", relates<Operator::greater_equal>},
});

}  // namespace

std::span<const Builtin> predicates() { return kTests; }

}  // namespace sluice::jinja
