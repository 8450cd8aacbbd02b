// The methods of Python's str.
#include <array>

#include "server/jinja/access.h"
#include "server/jinja/builtins.h"
#include "server/jinja/comparison.h"
#include "server/jinja/formatting.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

template <Casing kCasing>
Value recased(const Value& self, Arguments& /*arguments*/) {
  return change_case(self.text(), kCasing);
}

template <Side kSide>
Value stripped(const Value& self, Arguments& arguments) {
  return strip(self.text(), arguments.take("chars", None{}), kSide);
}

template <Side kFrom>
Value split_up(const Value& self, Arguments& arguments) {
  const Value separator = arguments.take("sep", None{});
  return make_list(split(self.text(), separator, arguments.take("maxsplit", -1).index(), kFrom));
}

Value lines(const Value& self, Arguments& arguments) {
  return make_list(split_lines(self.text(), arguments.take_flag("keepends")));
}

template <Side kFrom>
Value partitioned(const Value& self, Arguments& arguments) {
  const std::vector<Value> parts = split(self.text(), arguments.take("sep").text(), 1, kFrom);
  std::vector<Value> three(3, Text());
  three[kFrom == Side::left ? 0 : 2] = self;
  if (parts.size() == 2) {
    const size_t end = self.text().size() - parts[1].text().size();
    three = {parts[0], self.text().slice(parts[0].text().size(), end), parts[1]};
  }
  return make_list(std::move(three), List::Kind::tuple);
}

template <Side kSide>
Value padded(const Value& self, Arguments& arguments) {
  const int64_t width = arguments.take("width").index();
  return pad(self.text(), width, arguments.take("fillchar", Text(" ")).text(), kSide);
}

Value zero_filled(const Value& self, Arguments& arguments) {
  const Text& text = self.text();
  const int sign = text.view().starts_with('-') || text.view().starts_with('+') ? 1 : 0;
  return text.slice(0, sign).append(
      pad(text.slice(sign), arguments.take("width").index() - sign, Text("0"), Side::left));
}

Value tabs_expanded(const Value& self, Arguments& arguments) {
  const int64_t size = arguments.take("tabsize", 8).index();
  Text out;
  int64_t column = 0;
  for (const Value& character : Items(self)) {
    const std::string_view bytes = character.text().view();
    const int64_t width = bytes != "\t" ? 1 : size > 0 ? size - column % size : 0;
    out.append(bytes == "\t" ? repeat(Text(" ", character.text().origin()), width) : character.text());
    column = bytes == "\n" || bytes == "\r" ? 0 : column + width;
  }
  return out;
}

// The part that the optional arguments `start` and `end` choose.
Text take_window(const Value& self, const Value& start, Arguments& arguments) {
  const Value end = arguments.take("end", None{});
  return start.is<None>() && end.is<None>() ? self.text() : get_slice(self, start, end, None{}).text();
}

template <Side kSide>
bool has_affix(const Text& text, const Text& affix) {
  Budget::spend_bytes(affix.size());
  return kSide == Side::left ? text.view().starts_with(affix.view()) : text.view().ends_with(affix.view());
}

template <Side kSide>
Value has_any_affix(const Value& self, Arguments& arguments) {
  const Value affixes = arguments.take("affix");
  const Text text = take_window(self, arguments.take("start", None{}), arguments);
  if (affixes.if_list() == nullptr) return has_affix<kSide>(text, affixes.text());
  for (const Value& affix : Items(affixes)) {
    if (has_affix<kSide>(text, affix.text())) return true;
  }
  return false;
}

template <Side kSide>
Value without_affix(const Value& self, Arguments& arguments) {
  const Text& text = self.text();
  const Text affix = arguments.take("affix").text();
  if (!has_affix<kSide>(text, affix)) return text;
  return kSide == Side::left ? text.slice(affix.size()) : text.slice(0, text.size() - affix.size());
}

template <Side kFrom, bool kRequired>
Value position_of(const Value& self, Arguments& arguments) {
  const Text needle = arguments.take("sub").text();
  const Value start = arguments.take("start", None{});
  const Text window = take_window(self, start, arguments);
  const size_t offset =
      kFrom == Side::left ? find(window.view(), needle.view()) : find_last(window.view(), needle.view());
  if (offset == kNotFound && kRequired) throw InputError("the substring is not in the string");
  if (offset == kNotFound) return -1;
  const size_t skipped = start.is<None>() ? 0 : length(get_slice(self, None{}, start, None{}));
  return skipped + count_characters(window.view().substr(0, offset));
}

Value occurrences(const Value& self, Arguments& arguments) {
  const Text needle = arguments.take("sub").text();
  const Text window = take_window(self, arguments.take("start", None{}), arguments);
  return needle.empty() ? length(window) + 1 : split(window, needle, -1).size() - 1;
}

Value replaced(const Value& self, Arguments& arguments) {
  const Text old = arguments.take("old").text();
  const Text replacement = arguments.take("new").text();
  return replace(self.text(), old, replacement, arguments.take("count", -1).index());
}

Value joined(const Value& self, Arguments& arguments) {
  return join(Items(arguments.take("iterable")).to_vector(), self.text());
}

Value formatted(const Value& self, Arguments& arguments) { return format_braces(self.text(), arguments); }

Value formatted_from_dict(const Value& self, Arguments& arguments) {
  const Value mapping = arguments.take("mapping");
  Arguments named;
  for (const auto& [key, value] : mapping.dict().entries()) named.add(key.text(), value);
  return format_braces(self.text(), named);
}

bool is_ascii(char32_t code) { return code < 0x80; }

template <bool (*kTest)(char32_t), bool kIfEmpty = false>
Value consists_of(const Value& self, Arguments& /*arguments*/) {
  const std::string_view text = self.text().view();
  return text.empty() ? kIfEmpty : skip_while(text, 0, kTest) == text.size();
}

// Has a letter with case, and the casing would change none.
template <Casing kCasing>
Value is_in_case(const Value& self, Arguments& /*arguments*/) {
  const std::string_view text = self.text().view();
  const bool has_case = skip_while(text, 0, [](char32_t code) { return !is_cased(code); }) < text.size();
  return has_case && equal(change_case(self.text(), kCasing), self);
}

Value is_identifier(const Value& self, Arguments& arguments) {
  return consists_of<is_word>(self, arguments).truthy() &&
         !is_numeric(character_at(self.text().view(), 0).code);
}

constexpr auto kMethods = std::to_array<Builtin>({
    {"strip", stripped<Side::both>},
    {"lstrip", stripped<Side::left>},
    {"rstrip", stripped<Side::right>},
    {"split", split_up<Side::left>},
    {"rsplit", split_up<Side::right>},
    {"splitlines", lines},
    {"partition", partitioned<Side::left>},
    {"rpartition", partitioned<Side::right>},
    {"startswith", has_any_affix<Side::left>},
    {"endswith", has_any_affix<Side::right>},
    {"removeprefix", without_affix<Side::left>},
    {"removesuffix", without_affix<Side::right>},
    {"find", position_of<Side::left, false>},
    {"rfind", position_of<Side::right, false>},
    {"index", position_of<Side::left, true>},
    {"rindex", position_of<Side::right, true>},
    {"count", occurrences},
    {"replace", replaced},
    {"join", joined},
    {"format", formatted},
    {"format_map", formatted_from_dict},
    {"lower", recased<Casing::lower>},
    {"upper", recased<Casing::upper>},
    {"casefold", recased<Casing::folded>},
    {"swapcase", recased<Casing::swapped>},
    {"capitalize", recased<Casing::capitalized>},
    {"title", recased<Casing::title>},
    {"ljust", padded<Side::right>},
    {"rjust", padded<Side::left>},
    {"center", padded<Side::both>},
    {"zfill", zero_filled},
    {"expandtabs", tabs_expanded},
    {"isalnum", consists_of<is_alphanumeric>},
    {"isalpha", consists_of<is_letter>},
    {"isascii", consists_of<is_ascii, true>},
    {"isdecimal", consists_of<is_digit>},
    {"isdigit", consists_of<is_digit>},
    {"isnumeric", consists_of<is_numeric>},
    {"isprintable", consists_of<is_printable, true>},
    {"isspace", consists_of<is_space>},
    {"isidentifier", is_identifier},
    {"islower", is_in_case<Casing::lower>},
    {"isupper", is_in_case<Casing::upper>},
    {"istitle", is_in_case<Casing::title>},
});

}  // namespace

std::span<const Builtin> string_methods() { return kMethods; }

}  // namespace sluice::jinja
