#include "server/jinja/arithmetic.h"

#include <cctype>
#include <cmath>
#include <cstdlib>

#include "engine/error.h"
#include "server/jinja/comparison.h"
#include "server/jinja/formatting.h"
#include "server/jinja/printing.h"
#include "server/jinja/strings.h"

namespace sluice::jinja {
namespace {

[[noreturn]] void refuse_overflow() { throw InputError("an integer passed the limit of 128 bits"); }

void require_divisor(bool nonzero) {
  if (!nonzero) throw InputError("division by zero");
}

Integer multiply(Integer left, Integer right) {
  Integer product = 0;
  if (__builtin_mul_overflow(left, right, &product)) refuse_overflow();
  return product;
}

Integer power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent /= 2) {
    Budget::spend(1);
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

// Division rounds down, and a remainder has the sign of the divisor.
Integer divide(Operator operation, Integer left, Integer right) {
  require_divisor(right != 0);
  if (right == -1) return operation == Operator::modulo ? 0 : multiply(left, right);
  const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
  if (operation == Operator::modulo) return left % right + (rounded_up ? right : 0);
  return left / right - (rounded_up ? 1 : 0);
}

Value on_reals(Operator operation, double left, double right) {
  switch (operation) {
    case Operator::add: return left + right;
    case Operator::subtract: return left - right;
    case Operator::multiply: return left * right;
    case Operator::power: require_divisor(left != 0 || right >= 0); return std::pow(left, right);
    default: break;
  }
  require_divisor(right != 0);
  if (operation == Operator::divide) return left / right;
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return operation == Operator::modulo ? std::copysign(remainder, right)
                                       : std::round((left - remainder) / right);
}

Value on_integers(Operator operation, Integer left, Integer right) {
  Integer result = 0;
  switch (operation) {
    case Operator::add:
      if (__builtin_add_overflow(left, right, &result)) refuse_overflow();
      return result;
    case Operator::subtract:
      if (__builtin_sub_overflow(left, right, &result)) refuse_overflow();
      return result;
    case Operator::multiply: return multiply(left, right);
    case Operator::floor_divide:
    case Operator::modulo: return divide(operation, left, right);
    case Operator::power:
      if (right >= 0) return power(left, right);
      [[fallthrough]];
    default: return on_reals(operation, static_cast<double>(left), static_cast<double>(right));
  }
}

// Adding to a string that is marked safe escapes the other one, even with autoescaping off.
Value add_texts(Text left, const Text& right) {
  if (left.is_markup() || right.is_markup()) return escape_html(left).append(escape_html(right)).as_markup();
  return left.append(right);
}

Value add_lists(const List& left, const List& right) {
  std::vector<Value> items;
  items.reserve(left.items.size() + right.items.size());
  for (const Value& item : left.items) push(items, item);
  for (const Value& item : right.items) push(items, item);
  return make_list(std::move(items), left.kind);
}

Value repeat_sequence(const Value& sequence, int64_t count) {
  if (const Text* text = sequence.if_text()) return repeat(*text, count);
  const List* list = sequence.if_list();
  if (list == nullptr) sequence.refuse("a number, a string or a list");
  std::vector<Value> items;
  for (; count > 0 && !list->items.empty(); --count) {
    for (const Value& item : list->items) push(items, item);
  }
  return make_list(std::move(items), list->kind);
}

Value calculate(Operator operation, const Value& left, const Value& right) {
  if (left.is_integral() && right.is_integral())
    return on_integers(operation, left.integer(), right.integer());
  if (left.is_number() && right.is_number()) return on_reals(operation, left.real(), right.real());
  if (operation == Operator::add) {
    if (left.is<Text>() && right.is<Text>()) return add_texts(left.text(), right.text());
    if (left.if_list() && left.type_name() == right.type_name())
      return add_lists(*left.if_list(), *right.if_list());
  }
  if (operation == Operator::multiply && right.is_integral()) return repeat_sequence(left, right.index());
  if (operation == Operator::multiply && left.is_integral()) return repeat_sequence(right, left.index());
  if (operation == Operator::modulo && left.is<Text>()) return format_percent(left.text(), right);
  left.require_defined();
  right.require_defined();
  throw InputError("cannot {} {} and {}", operation == Operator::add ? "add" : "do arithmetic on",
                   left.type_name(), right.type_name());
}

// In lower case, and without the underscores that may stand between digits.
std::string plain_number(std::string_view text) {
  Budget::spend(text.size());
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool separator = byte == '_' && i > 0 && i + 1 < text.size() && text[i - 1] != '_';
    if (!separator) plain += static_cast<char>(std::tolower(byte));
  }
  return plain;
}

}  // namespace

Value apply(Operator operation, const Value& left, const Value& right) {
  switch (operation) {
    case Operator::concatenate: return to_text(left).append(to_text(right));
    case Operator::equal: return equal(left, right);
    case Operator::not_equal: return !equal(left, right);
    case Operator::less: return compare(left, right) < 0;
    case Operator::less_equal: return compare(left, right) <= 0;
    case Operator::greater: return compare(left, right) > 0;
    case Operator::greater_equal: return compare(left, right) >= 0;
    case Operator::in: return contains(right, left);
    case Operator::not_in: return !contains(right, left);
    default: return calculate(operation, left, right);
  }
}

Value negate(const Value& number) {
  return number.is_integral() ? Value(multiply(number.integer(), -1)) : Value(-number.real());
}

Integer to_integer(double real) {
  if (!(std::abs(real) < 0x1p127)) refuse_overflow();
  return static_cast<Integer>(real);
}

std::optional<Integer> parse_integer(std::string_view text, int base) {
  const std::string plain = plain_number(text);
  std::string_view digits = plain;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  for (const auto& [prefix, its_base] : {std::pair{"0b", 2}, {"0o", 8}, {"0x", 16}}) {
    if (!digits.starts_with(prefix) || (base != 0 && base != its_base)) continue;
    digits.remove_prefix(2);
    base = its_base;
    break;
  }
  if (base == 0) base = 10;
  if (digits.empty() || base < 2 || base > 36) return std::nullopt;
  Integer value = 0;
  for (const char character : digits) {
    const size_t digit = std::string_view("0123456789abcdefghijklmnopqrstuvwxyz", base).find(character);
    if (digit == std::string_view::npos || __builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, digit, &value)) {
      return std::nullopt;
    }
  }
  return negative ? -value : value;
}

std::optional<double> parse_real(std::string_view text) {
  const std::string plain = plain_number(text);
  char* end = nullptr;
  const double value = std::strtod(plain.c_str(), &end);
  const bool hexadecimal = plain.find('x') != std::string::npos;
  if (plain.empty() || hexadecimal || end != plain.data() + plain.size()) return std::nullopt;
  return value;
}

}  // namespace sluice::jinja
