#include "server/jinja/access.h"

#include <algorithm>

#include "engine/error.h"
#include "server/jinja/builtins.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

bool is_indexed(const Value& value) {
  return value.is<Text>() || (value.if_list() != nullptr && value.if_list()->is_indexed());
}

Text characters_between(const Text& text, size_t first, size_t last) {
  const Text rest = text.slice(offset_of(text.view(), first));
  return rest.slice(0, offset_of(rest.view(), last - first));
}

Value item_at(const Value& sequence, int64_t index) {
  if (index < 0) index += static_cast<int64_t>(length(sequence));
  if (index < 0) return {};
  if (const Text* text = sequence.if_text()) {
    const Text character = characters_between(*text, index, index + 1);
    return character.empty() ? Value() : character;
  }
  const auto& items = sequence.if_list()->items;
  return index < std::ssize(items) ? items[index] : Value();
}

Value characters_of(const Text& text) {
  std::vector<Value> characters;
  for (size_t offset = 0; offset < text.size();) {
    const Character character = character_at(text.view(), offset);
    push(characters, text.slice(character.begin, character.end));
    offset = character.end;
  }
  return make_list(std::move(characters));
}

}  // namespace

std::optional<Value> find_attribute(const Value& value, std::string_view name) {
  value.require_defined();
  if (Object* object = value.if_object()) return object->attribute(name);
  if (const List* list = value.if_list(); list != nullptr && list->kind == List::Kind::group) {
    if (name == "grouper") return item_at(value, 0);
    if (name == "list") return item_at(value, 1);
  }
  const Builtin* method = find_method(value, name);
  if (method == nullptr) return std::nullopt;
  return make_function([value, method](Arguments& arguments) { return method->call(value, arguments); });
}

Value get_attribute(const Value& value, const Text& name) {
  if (auto attribute = find_attribute(value, name.view())) return std::move(*attribute);
  const Value* item = value.if_dict() ? value.if_dict()->find(name.view()) : nullptr;
  return item ? *item : Undefined{name};
}

Value get_item(const Value& value, const Value& key) {
  value.require_defined();
  if (const Value* item = value.if_dict() ? value.if_dict()->find(key) : nullptr) return *item;
  if (key.is_integral() && is_indexed(value)) return item_at(value, key.index());
  if (const Text* name = key.if_text()) return find_attribute(value, name->view()).value_or(Undefined{*name});
  return {};
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (!is_indexed(value)) value.refuse("a string or a list to slice");
  const int64_t stride = step.is<None>() ? 1 : step.index();
  if (stride == 0) throw InputError("a slice's step cannot be zero");
  const auto size = static_cast<int64_t>(length(value));
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto resolve = [&](const Value& bound, int64_t absent) {
    if (bound.is<None>()) return absent;
    return std::clamp(bound.index() + (bound.index() < 0 ? size : 0), lowest, highest);
  };
  const int64_t first = resolve(start, stride > 0 ? lowest : highest);
  const int64_t last = resolve(stop, stride > 0 ? highest : lowest);
  if (value.is<Text>() && stride == 1) return characters_between(value.text(), first, std::max(first, last));

  const Items items(value);
  std::vector<Value> chosen;
  for (int64_t i = first; stride > 0 ? i < last : i > last; i += stride) push(chosen, items[i]);
  if (!value.is<Text>()) return make_list(std::move(chosen), value.if_list()->kind);
  Text text;
  for (const Value& character : chosen) text.append(character.text());
  return text;
}

size_t length(const Value& value) {
  if (const Text* text = value.if_text()) return count_characters(text->view());
  if (const Dict* dict = value.if_dict()) return dict->entries().size();
  if (value.is<Undefined>()) return 0;
  const List* list = value.if_list();
  if (list == nullptr || list->kind == List::Kind::generator) value.refuse("something with a length");
  return list->items.size();
}

bool is_iterable(const Value& value) {
  return value.if_list() || value.if_dict() || value.is<Text>() || value.is<Undefined>();
}

Items::Items(const Value& iterable) {
  if (List* list = iterable.if_list()) {
    list_ = list->kind == List::Kind::generator ? make_list(std::exchange(list->items, {})) : iterable;
  } else if (const Dict* dict = iterable.if_dict()) {
    list_ = view_of(*dict, List::Kind::keys);
  } else if (is_iterable(iterable)) {
    list_ = characters_of(iterable.is<Text>() ? iterable.text() : Text());
  } else {
    iterable.refuse("something to loop over");
  }
}

Value Items::operator[](size_t position) const {
  Budget::spend(1);
  return position < size() ? list_.if_list()->items[position] : Value();
}

std::vector<Value> Items::to_vector() const {
  Budget::spend_bytes(size() * sizeof(Value));
  return list_.if_list()->items;
}

Value view_of(const Dict& dict, List::Kind kind) {
  std::vector<Value> items;
  for (const auto& [key, value] : dict.entries()) {
    push(items, kind == List::Kind::keys ? key : kind == List::Kind::values ? value : make_pair(key, value));
  }
  return make_list(std::move(items), kind);
}

Items unpack(const Value& iterable, size_t count) {
  Items items(iterable);
  if (items.size() != count) throw InputError("expected {} values to unpack, found {}", count, items.size());
  return items;
}

}  // namespace sluice::jinja
