#include "server/jinja/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "server/jinja/access.h"
#include "server/jinja/arithmetic.h"
#include "server/jinja/comparison.h"
#include "server/jinja/printing.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

// Builds values straight from the parser's events.
class JsonReader final : public nlohmann::json::json_sax_t {
 public:
  [[nodiscard]] const Value& root() const { return root_; }

  bool null() override { return add(None{}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& spelling) override {
    const auto wide = parse_integer(spelling, 10);
    return add(wide ? Value(*wide) : Value(value));
  }
  bool string(std::string& value) override { return add(Text(value, Origin::untrusted)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(std::string& key) override {
    key_ = Text(key, Origin::untrusted);
    return true;
  }
  bool start_object(size_t /*size*/) override { return open(make_object<Dict>()); }
  bool start_array(size_t /*size*/) override { return open(make_list({})); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw InputError("invalid JSON at byte {}", position);
  }

 private:
  bool add(const Value& value) {
    if (open_.empty()) {
      root_ = value;
    } else if (List* list = open_.back().if_list()) {
      push(list->items, value);
    } else {
      open_.back().dict().set(key_, value);
    }
    return true;
  }

  bool open(const Value& container) {
    if (open_.size() == kMaxJsonDepth) throw InputError("JSON is nested past the limit of {}", kMaxJsonDepth);
    add(container);
    open_.push_back(container);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Value root_;
  std::vector<Value> open_;  // outermost first
  Text key_;
};

std::string escape_code(uint32_t code) {
  if (code < 0x10000) return fmt::format("\\u{:04x}", code);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
}

Text spell_scalar(const Value& value) {
  if (value.is<None>()) return Text("null");
  if (value.is<bool>()) return Text(value.truthy() ? "true" : "false");
  if (!value.is_number()) value.refuse("something that JSON can hold");
  if (std::isnan(value.real())) return Text("NaN");
  if (std::isinf(value.real())) return Text(value.real() > 0 ? "Infinity" : "-Infinity");
  return to_text(value);
}

class JsonWriter {
 public:
  explicit JsonWriter(const JsonStyle& style) : style_(style) {}

  [[nodiscard]] const Text& text() const { return out_; }

  void write(const Value& value, size_t depth) {
    const Nesting nesting;
    if (const Text* text = value.if_text()) {
      write_string(*text);
    } else if (value.if_dict() != nullptr) {
      write_dict(value, depth);
    } else if (const List* list = value.if_list();
               list && (list->kind == List::Kind::list || list->is_tuple())) {
      write_items("[", list->items, "]", depth, [&](const Value& item) { write(item, depth + 1); });
    } else {
      out_.append(spell_scalar(value));
    }
  }

 private:
  void write_dict(const Value& dict, size_t depth) {
    std::vector<Value> keys = Items(dict).to_vector();
    if (style_.sort_keys) keys = sort_by(keys, keys, false);
    write_items("{", keys, "}", depth, [&](const Value& key) {
      write_string(key.is<Text>() ? key.text() : spell_scalar(key));
      out_.append(style_.key_separator);
      write(get_item(dict, key), depth + 1);
    });
  }

  template <typename WriteItem>
  void write_items(std::string_view open, const std::vector<Value>& items, std::string_view close,
                   size_t depth, WriteItem write_item) {
    out_.append(open);
    for (const Value& item : items) {
      if (&item != items.data()) out_.append(style_.item_separator);
      start_line(depth + 1);
      write_item(item);
    }
    if (!items.empty()) start_line(depth);
    out_.append(close);
  }

  void start_line(size_t depth) {
    if (!style_.indent) return;
    Budget::spend(depth);
    out_.append("\n");
    for (size_t level = 0; level < depth; ++level) out_.append(*style_.indent);
  }

  void write_string(const Text& text) {
    out_.append("\"");
    append_rewritten(out_, text, [&](const Character& character) -> std::string {
      switch (character.code) {
        case '"': return "\\\"";
        case '\\': return "\\\\";
        case '\b': return "\\b";
        case '\f': return "\\f";
        case '\n': return "\\n";
        case '\r': return "\\r";
        case '\t': return "\\t";
        default: break;
      }
      if (character.code < ' ' || (style_.ensure_ascii && character.code > '~'))
        return escape_code(character.code);
      return {};
    });
    out_.append("\"");
  }

  const JsonStyle& style_;
  Text out_;
};

}  // namespace

Value parse_json(std::string_view text) {
  JsonReader reader;
  nlohmann::json::sax_parse(text, &reader);
  return reader.root();
}

Text to_json(const Value& value, const JsonStyle& style) {
  JsonWriter writer(style);
  writer.write(value, 0);
  return writer.text();
}

}  // namespace sluice::jinja
