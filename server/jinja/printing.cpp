#include "server/jinja/printing.h"

#include <fmt/format.h>

#include "server/jinja/access.h"
#include "server/jinja/builtins.h"
#include "server/jinja/comparison.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

std::string escape_code(uint32_t code) {
  if (code < 0x100) return fmt::format("\\x{:02x}", code);
  return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

void append_quoted(Text& out, const Text& text) {
  const bool apostrophes_only = find(text.view(), "'") != kNotFound && find(text.view(), "\"") == kNotFound;
  const std::string_view quote = apostrophes_only ? "\"" : "'";
  out.append(quote);
  append_rewritten(out, text, [&](const Character& character) -> std::string {
    switch (character.code) {
      case '\n': return "\\n";
      case '\r': return "\\r";
      case '\t': return "\\t";
      case '\\': return "\\\\";
      case '\'': return apostrophes_only ? "" : "\\'";
      default: return is_printable(character.code) ? "" : escape_code(character.code);
    }
  });
  out.append(quote);
}

std::string spell_scalar(const Value& value) {
  Budget::spend(2);
  if (value.is<bool>()) return value.truthy() ? "True" : "False";
  if (value.is<Integer>()) return fmt::format("{}", value.integer());
  if (!value.is<double>()) return std::string(value.type_name());
  // fmt's shortest form turns to an exponent just where Python's does.
  const std::string digits = fmt::format("{}", value.real());
  if (digits == "-nan") return "nan";
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

struct Brackets {
  std::string open;
  std::string_view close;
};

Brackets brackets_of(const List& list) {
  if (list.is_tuple()) return {"(", list.items.size() == 1 ? ",)" : ")"};
  if (list.kind == List::Kind::list) return {"[", "]"};
  return {fmt::format("{}([", list.type_name()), "])"};
}

std::vector<Value> keys_of(const Value& dict, bool sorted) {
  const std::vector<Value> keys = Items(dict).to_vector();
  return sorted ? sort_by(keys, keys, false) : keys;
}

void append_repr(Text& out, const Value& value, bool sort_keys) {
  const Nesting nesting;
  std::string_view separator;
  if (const Text* text = value.if_text()) {
    if (text->is_markup()) out.append("Markup(");
    append_quoted(out, *text);
    if (text->is_markup()) out.append(")");
  } else if (const List* list = value.if_list()) {
    const Brackets brackets = brackets_of(*list);
    out.append(brackets.open);
    for (const Value& item : list->items)
      append_repr(out.append(std::exchange(separator, ", ")), item, sort_keys);
    out.append(brackets.close);
  } else if (value.if_dict() != nullptr) {
    out.append("{");
    for (const Value& key : keys_of(value, sort_keys)) {
      append_repr(out.append(std::exchange(separator, ", ")), key, sort_keys);
      append_repr(out.append(": "), get_item(value, key), sort_keys);
    }
    out.append("}");
  } else if (const auto* space = dynamic_cast<const Namespace*>(value.if_object())) {
    append_repr(out.append("<Namespace "), space->attributes, false);
    out.append(">");
  } else if (const Object* object = value.if_object()) {
    out.append("<").append(object->type_name()).append(">");
  } else {
    out.append(spell_scalar(value));
  }
}

// What does not fit on its line gets a line for each item. `closers` is the count of characters to follow.
void append_pretty(Text& out, const Value& value, size_t column, size_t closers) {
  constexpr size_t kWidth = 80;
  const Nesting nesting;
  Text line;
  append_repr(line, value, true);
  const List* list = value.if_list();
  if (column + count_characters(line.view()) + closers <= kWidth || (!list && !value.if_dict())) {
    out.append(line);
    return;
  }
  const Brackets brackets = list ? brackets_of(*list) : Brackets{"{", "}"};
  const std::vector<Value> items = list ? list->items : keys_of(value, true);
  out.append(brackets.open);
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.append(",\n").append(std::string(column + 1, ' '));
    const Text label = list ? Text() : repr(items[i]).append(": ");
    append_pretty(out.append(label), list ? items[i] : get_item(value, items[i]),
                  column + 1 + count_characters(label.view()),
                  i + 1 == items.size() ? closers + brackets.close.size() : 1);
  }
  out.append(brackets.close);
}

}  // namespace

Text to_text(const Value& value) {
  if (const Text* text = value.if_text()) return *text;
  return value.is<Undefined>() ? Text() : repr(value);
}

Text repr(const Value& value) {
  Text out;
  append_repr(out, value, false);
  return out;
}

Text ascii_repr(const Value& value) {
  Text out;
  append_rewritten(out, repr(value), [](const Character& character) {
    return character.code < 0x80 ? "" : escape_code(character.code);
  });
  return out;
}

Text pretty_repr(const Value& value) {
  Text out;
  append_pretty(out, value, 0, 0);
  return out;
}

}  // namespace sluice::jinja
