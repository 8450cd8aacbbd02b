// The filters that make or change a string.
#include <array>
#include <cctype>

#include "server/jinja/access.h"
#include "server/jinja/builtins.h"
#include "server/jinja/formatting.h"
#include "server/jinja/json.h"
#include "server/jinja/printing.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

using Self = const Value&;

template <Casing kCasing>
Value recased(Self self, Arguments& /*arguments*/) {
  return change_case(to_text(self), kCasing);
}

Value trim(Self self, Arguments& arguments) { return strip(to_text(self), arguments.take("chars", None{})); }

Value replaced(Self self, Arguments& arguments) {
  const Text old = to_text(arguments.take("old"));
  const Text replacement = to_text(arguments.take("new"));
  const Value count = arguments.take("count", None{});
  return replace(to_text(self), old, replacement, count.is<None>() ? -1 : count.index());
}

Value formatted(Self self, Arguments& arguments) {
  const Value positional = make_list(arguments.take_other_positional(), List::Kind::tuple);
  return format_percent(to_text(self), positional.truthy() ? positional : arguments.take_other_named());
}

Value escape(Self self, Arguments& /*arguments*/) { return escape_html(to_text(self)); }

// transformers' filter, which is json.dumps, and not Jinja's, which escapes for HTML.
Value tojson(Self self, Arguments& arguments) {
  JsonStyle style{.ensure_ascii = arguments.take_flag("ensure_ascii")};
  if (const Value indent = arguments.take("indent", None{}); !indent.is<None>()) {
    style.indent = indent.is<Text>() ? indent.text() : repeat(Text(" "), indent.index());
    style.item_separator = Text(",");
  }
  if (const Value separators = arguments.take("separators", None{}); !separators.is<None>()) {
    const Items pair = unpack(separators, 2);
    style.item_separator = pair[0].text();
    style.key_separator = pair[1].text();
  }
  style.sort_keys = arguments.take_flag("sort_keys");
  return to_json(self, style);
}

Text quote_for_url(const Value& value, bool in_query) {
  const Text text = to_text(value);
  Text out;
  append_rewritten(out, text, [&](const Character& character) -> std::string {
    if (character.code == ' ' && in_query) return "+";
    std::string escaped;
    for (const unsigned char byte : text.view().substr(character.begin, character.end - character.begin)) {
      const bool plain =
          std::isalnum(byte) || std::string_view(in_query ? "_.-~" : "_.-~/").find(byte) != kNotFound;
      if (!plain) escaped += fmt::format("%{:02X}", byte);
    }
    return escaped;
  });
  return out;
}

Value urlencode(Self self, Arguments& /*arguments*/) {
  if (self.if_list() == nullptr && self.if_dict() == nullptr) return quote_for_url(self, false);
  std::vector<Value> fields;
  for (const Value& entry : Items(self.if_dict() ? view_of(self.dict(), List::Kind::items) : self)) {
    const Items pair = unpack(entry, 2);
    push(fields, quote_for_url(pair[0], true).append("=").append(quote_for_url(pair[1], true)));
  }
  return join(fields, Text("&"));
}

Value wordcount(Self self, Arguments& /*arguments*/) {
  const Text text = to_text(self);
  int64_t count = 0;
  for (size_t offset = 0;; ++count) {
    offset = skip_while(text.view(), offset, [](char32_t code) { return !is_word(code); });
    if (offset == text.size()) return count;
    offset = skip_while(text.view(), offset, is_word);
  }
}

Value with_default(Self self, Arguments& arguments) {
  const Value absent = arguments.take("default_value", Text());
  const bool if_false = arguments.take_flag("boolean");
  return self.is<Undefined>() || (if_false && !self.truthy()) ? absent : self;
}

constexpr auto kFilters = std::to_array<Builtin>({
    {"trim", trim},
    {"tojson", tojson},
    {"default", with_default},
    {"d", with_default},
    {"string", [](Self self, Arguments&) -> Value { return to_text(self); }},
    {"pprint", [](Self self, Arguments&) -> Value { return pretty_repr(self); }},
    {"lower", recased<Casing::lower>},
    {"upper", recased<Casing::upper>},
    {"capitalize", recased<Casing::capitalized>},
    {"title", recased<Casing::title_words>},
    {"replace", replaced},
    {"format", formatted},
    {"safe", [](Self self, Arguments&) -> Value { return to_text(self).as_markup(); }},
    {"escape", escape},
    {"e", escape},
    {"forceescape",
     [](Self self, Arguments&) -> Value { return escape_html(to_text(self).as_markup(false)); }},
    {"urlencode", urlencode},
    {"wordcount", wordcount},
});

}  // namespace

std::span<const Builtin> text_filters() { return kFilters; }

}  // namespace sluice::jinja
