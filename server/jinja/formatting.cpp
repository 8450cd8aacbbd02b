#include "server/jinja/formatting.h"

#include <fmt/printf.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "server/jinja/access.h"
#include "server/jinja/arithmetic.h"
#include "server/jinja/printing.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

constexpr int64_t kMaxPrecision = 1000;

// How to show one value; both languages come down to this. A character is 0 where none was given.
struct Field {
  Origin origin = Origin::trusted;
  std::string fill = " ";
  char align = 0;  // one of <>^, or = to pad between the sign and the digits
  char sign = 0;
  bool alternate = false;
  int64_t width = 0;
  char grouping = 0;
  int64_t precision = -1;
  char type = 0;
};

bool is_one_of(char character, std::string_view set) { return set.find(character) != kNotFound; }

// Reads a format string from left to right.
struct Reader {
  std::string_view text;
  size_t offset = 0;

  [[nodiscard]] bool done() const { return offset == text.size(); }
  char take_one_of(std::string_view set) {
    return !done() && is_one_of(text[offset], set) ? text[offset++] : '\0';
  }
  std::string_view take_until(std::string_view set) {
    const size_t begin = std::exchange(offset, std::min(text.find_first_of(set, offset), text.size()));
    return text.substr(begin, offset - begin);
  }
  int64_t take_number() {
    int64_t number = 0;
    while (const char digit = take_one_of("0123456789")) {
      number = 10 * number + (digit - '0');
      check_text_size(number);
    }
    return number;
  }
};

std::string integer_digits(Integer value, const Field& field) {
  const auto magnitude = value < 0 ? -static_cast<__uint128_t>(value) : static_cast<__uint128_t>(value);
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", is_one_of(field.type, "boxX") ? field.type : 'd')),
                     magnitude);
}

std::string real_digits(double magnitude, const Field& field) {
  if (field.type == 0 && field.precision < 0) return std::string(to_text(magnitude).view());
  if (field.precision > kMaxPrecision) throw InputError("a precision passed the limit of {}", kMaxPrecision);
  const int precision = field.precision < 0 ? 6 : static_cast<int>(field.precision);
  Budget::spend(precision);
  if (field.type == '%') return fmt::sprintf("%.*f%%", precision, 100 * magnitude);
  const std::string conversion =
      fmt::format("%{}.*{}", field.alternate ? "#" : "", field.type ? field.type : 'g');
  const std::string digits = fmt::sprintf(conversion, precision, magnitude);
  return field.type == 0 && digits.find_first_of(".en") == kNotFound ? digits + ".0" : digits;
}

std::string group_digits(std::string digits, const Field& field) {
  const bool decimal = !is_one_of(field.type, "boxX");
  const size_t size = decimal ? 3 : 4;
  size_t end = std::min(decimal ? digits.find_first_not_of("0123456789") : kNotFound, digits.size());
  for (; field.grouping != 0 && end > size; end -= size) digits.insert(end - size, 1, field.grouping);
  return digits;
}

Text align(Text prefix, const Text& body, const Field& field, char usual) {
  const Text fill(field.fill, field.origin);
  const int64_t missing = field.width - static_cast<int64_t>(prefix.size() + count_characters(body.view()));
  const char side = field.align ? field.align : usual;
  if (side == '=') return prefix.append(repeat(fill, missing)).append(body);
  const int64_t before = side == '>' ? missing : side == '^' ? missing / 2 : 0;
  return repeat(fill, before).append(prefix).append(body).append(repeat(fill, missing - before));
}

Text format_number(const Value& number, const Field& field) {
  const bool integral = is_one_of(field.type, "bdoxX") || (field.type == 0 && number.is_integral());
  if (!integral && field.type != 0 && !is_one_of(field.type, "eEfFgG%")) number.refuse("a string to format");
  std::string digits =
      integral ? integer_digits(number.integer(), field) : real_digits(std::abs(number.real()), field);
  if (integral && field.precision > std::ssize(digits))
    digits.insert(0, field.precision - digits.size(), '0');
  std::string prefix;
  if (std::signbit(number.real())) {
    prefix = "-";
  } else if (is_one_of(field.sign, "+ ")) {
    prefix = field.sign;
  }
  if (field.alternate && is_one_of(field.type, "boxX")) prefix += {'0', field.type};
  return align(Text(prefix, field.origin), Text(group_digits(digits, field), field.origin), field, '>');
}

Text format_value(const Value& value, const Field& field) {
  Budget::spend(2 * kStepsPerAllocation);
  if (field.type == 'c' && !value.is<Text>()) {
    return align({}, Text(encode(static_cast<char32_t>(value.index())), field.origin), field, '>');
  }
  if (value.is_number()) return format_number(value, field);
  if (field.type != 0 && !is_one_of(field.type, "sc")) value.refuse("a number to format");
  const Text text = to_text(value);
  return align({}, field.precision < 0 ? text : text.slice(0, offset_of(text.view(), field.precision)), field,
               '<');
}

Text convert(const Value& value, char conversion) {
  return conversion == 's' ? to_text(value) : conversion == 'r' ? repr(value) : ascii_repr(value);
}

// %[flags][width][.precision]type, where a `*` takes its number from the values.
Field read_percent_field(Reader& reader, Arguments& values) {
  Field field{.align = '>'};
  while (const char flag = reader.take_one_of("-+ #0")) {
    if (flag == '-' || (flag == '0' && field.align != '<')) field.align = flag == '-' ? '<' : '=';
    if (flag == '+' || (flag == ' ' && field.sign == 0)) field.sign = flag;
    if (flag == '#') field.alternate = true;
  }
  const auto take_number = [&] {
    return reader.take_one_of("*") ? values.take("*").index() : reader.take_number();
  };
  field.width = take_number();
  if (field.width < 0) field.align = '<';
  field.width = std::abs(field.width);
  if (reader.take_one_of(".")) field.precision = std::clamp<int64_t>(take_number(), 0, kMaxTextBytes);
  field.type = reader.take_one_of("sradiuoxXeEfFgGc");
  if (field.type == 0) throw InputError("a format has an unknown conversion after '%'");
  if (is_one_of(field.type, "iu")) field.type = 'd';
  if (field.align == '=' && !is_one_of(field.type, "srac")) field.fill = "0";
  return field;
}

// [[fill]align][sign][#][0][width][grouping][.precision][type]
Field read_brace_field(const Text& specification, bool numeric) {
  Field field{.origin = specification.origin()};
  Reader reader{specification.view()};
  const size_t second = offset_of(reader.text, 1);
  const bool has_fill = second < reader.text.size() && is_one_of(reader.text[second], "<>^=");
  if (has_fill) field.fill = reader.text.substr(0, reader.offset = second);
  field.align = reader.take_one_of("<>^=");
  field.sign = reader.take_one_of("+- ");
  field.alternate = reader.take_one_of("#") != 0;
  if (reader.take_one_of("0") && !has_fill) {
    field.fill = "0";
    if (field.align == 0 && numeric) field.align = '=';
  }
  field.width = reader.take_number();
  field.grouping = reader.take_one_of(",_");
  if (reader.take_one_of(".")) field.precision = reader.take_number();
  field.type = reader.take_one_of("sbcdoxXeEfFgG%");
  if (field.precision >= 0 && is_one_of(field.type, "bcdoxX"))
    throw InputError("an integer has no precision");
  if (!reader.done()) throw InputError("'{}' is not a format specification", reader.text);
  return field;
}

class BraceFormatter {
 public:
  explicit BraceFormatter(Arguments& arguments)
      : positional_(arguments.take_other_positional()), named_(arguments.take_other_named()) {}

  Text format(const Text& format) {
    const Nesting nesting;
    Budget::spend(format.size());
    Text out;
    for (Reader reader{format.view()}; !reader.done();) {
      const size_t begin = reader.offset;
      out.append(format.slice(begin, begin + reader.take_until("{}").size()));
      const char brace = reader.take_one_of("{}");
      if (brace == 0) break;
      if (reader.take_one_of({&brace, 1})) {
        out.append(format.slice(reader.offset - 1, reader.offset));
      } else if (brace == '{') {
        out.append(format_field(format, reader));
      } else {
        throw InputError("a format has a '}}' that closes nothing");
      }
    }
    return out;
  }

 private:
  // name[!conversion][:specification]}, where the specification may hold fields of its own.
  Text format_field(const Text& source, Reader& reader) {
    Value value = read_value(reader);
    if (reader.take_one_of("!")) value = convert(value, reader.take_one_of("sra"));
    reader.take_one_of(":");
    const size_t begin = reader.offset;
    for (int open = 1; open > 0; open += reader.take_one_of("{}") == '{' ? 1 : -1) {
      reader.take_until("{}");
      if (reader.done()) throw InputError("a format has a '{{' that is never closed");
    }
    const Text specification = format(source.slice(begin, reader.offset - 1));
    if (specification.empty()) return to_text(value);
    return format_value(value, read_brace_field(specification, value.is_number()));
  }

  Value read_value(Reader& reader) {
    const std::string_view name = reader.take_until(".[!:}");
    const auto position = name.empty() ? std::optional<Integer>(next_++) : parse_integer(name, 10);
    const Value* argument = named_->find(name);
    if (position && *position >= 0 && *position < std::ssize(positional_)) argument = &positional_[*position];
    if (argument == nullptr) throw InputError("a format has no argument for '{{{}}}'", name);
    Value value = *argument;
    while (const char opener = reader.take_one_of(".[")) {
      const Text key(reader.take_until(opener == '.' ? ".[!:}" : "]"), Origin::untrusted);
      const auto index = parse_integer(key.view(), 10);
      value = opener == '.' ? get_attribute(value, key) : get_item(value, index ? Value(*index) : key);
      reader.take_one_of("]");
    }
    return value;
  }

  std::vector<Value> positional_;
  std::shared_ptr<Dict> named_;
  int next_ = 0;
};

}  // namespace

Text format_percent(const Text& format, const Value& values) {
  Budget::spend(format.size());
  Arguments arguments;
  const bool is_tuple = values.if_list() != nullptr && values.if_list()->is_tuple();
  for (const Value& value : is_tuple ? Items(values).to_vector() : std::vector{values}) arguments.add(value);
  Text out;
  for (Reader reader{format.view()}; !reader.done();) {
    const size_t begin = reader.offset;
    out.append(format.slice(begin, begin + reader.take_until("%").size()));
    if (!reader.take_one_of("%")) break;
    const size_t start = reader.offset;
    if (reader.take_one_of("%")) {
      out.append(format.slice(start, start + 1));
      continue;
    }
    const Value* keyed = nullptr;
    if (reader.take_one_of("(")) {
      keyed = values.dict().find(reader.take_until(")"));
      if (keyed == nullptr || !reader.take_one_of(")")) throw InputError("a format names a missing key");
    }
    Field field = read_percent_field(reader, arguments);
    field.origin = format.slice(start, reader.offset).origin();
    Value value = keyed ? *keyed : arguments.take("%");
    if (is_one_of(field.type, "sra")) value = convert(value, std::exchange(field.type, 's'));
    if (field.type == 'd' && value.is<double>()) value = to_integer(value.real());
    out.append(format_value(value, field));
  }
  if (values.if_dict() == nullptr) arguments.finish("%");
  return out;
}

Text format_braces(const Text& format, Arguments& arguments) {
  return BraceFormatter(arguments).format(format);
}

}  // namespace sluice::jinja
