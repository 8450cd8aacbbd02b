// Python's binary operators, on numbers, strings and lists.
#pragma once

#include "server/jinja/value.h"

namespace sluice::jinja {

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  concatenate,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
};

Value apply(Operator operation, const Value& left, const Value& right);
Value negate(const Value& number);

// Drops the fraction.
Integer to_integer(double real);

// Python's int(text, base) and float(text), or nothing if the text is not such a number.
// Base 0 takes the base from a prefix such as "0x".
std::optional<Integer> parse_integer(std::string_view text, int base);
std::optional<double> parse_real(std::string_view text);

}  // namespace sluice::jinja
