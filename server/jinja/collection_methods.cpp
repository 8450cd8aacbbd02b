// The methods of Python's list and dict. transformers' sandbox forbids those that mutate, but
// published templates use them all the same.
#include <algorithm>
#include <array>

#include "server/jinja/access.h"
#include "server/jinja/builtins.h"
#include "server/jinja/comparison.h"
#include "server/jinja/printing.h"

namespace sluice::jinja {
namespace {

using Self = const Value&;

std::vector<Value>& items_of(Self self) {
  Budget::spend_bytes(self.if_list()->items.size() * sizeof(Value));
  return self.if_list()->items;
}

Value list_append(Self self, Arguments& arguments) {
  self.if_list()->may_form_cycle();
  push(self.if_list()->items, arguments.take("object"));
  return None{};
}

Value list_extend(Self self, Arguments& arguments) {
  self.if_list()->may_form_cycle();
  for (Value& item : Items(arguments.take("iterable")).to_vector())
    push(self.if_list()->items, std::move(item));
  return None{};
}

Value list_insert(Self self, Arguments& arguments) {
  auto& items = items_of(self);
  const int64_t size = std::ssize(items);
  const int64_t index = arguments.take("index").index();
  list_append(self, arguments);
  std::rotate(items.begin() + std::clamp<int64_t>(index < 0 ? index + size : index, 0, size), items.end() - 1,
              items.end());
  return None{};
}

Value pop_at(Self self, int64_t index) {
  auto& items = self.if_list()->items;
  if (index < 0) index += std::ssize(items);
  if (index < 0 || index >= std::ssize(items)) throw InputError("the list has no such item to pop");
  Budget::spend(items.size() - index);
  Value item = std::move(items[index]);
  items.erase(items.begin() + index);
  return item;
}

Value list_index(Self self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  const auto& items = self.if_list()->items;
  const auto found = std::ranges::find_if(items, [&](const Value& item) { return equal(item, wanted); });
  if (found == items.end()) throw InputError("the value is not in the list");
  return found - items.begin();
}

Value list_count(Self self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  return std::ranges::count_if(self.if_list()->items, [&](const Value& item) { return equal(item, wanted); });
}

Value list_remove(Self self, Arguments& arguments) {
  pop_at(self, list_index(self, arguments).index());
  return None{};
}

Value list_clear(Self self, Arguments& /*arguments*/) {
  items_of(self).clear();
  return None{};
}

Value list_reverse(Self self, Arguments& /*arguments*/) {
  std::ranges::reverse(items_of(self));
  return None{};
}

Value list_sort(Self self, Arguments& arguments) {
  auto& items = items_of(self);
  items = sort_by(items, items, arguments.take_flag("reverse"));
  return None{};
}

template <List::Kind kKind>
Value dict_view(Self self, Arguments& /*arguments*/) {
  return view_of(self.dict(), kKind);
}

Value dict_get(Self self, Arguments& arguments) {
  const Value* value = self.dict().find(arguments.take("key"));
  const Value absent = arguments.take("default", None{});
  return value ? *value : absent;
}

Value dict_pop(Self self, Arguments& arguments) {
  const Value key = arguments.take("key");
  std::optional<Value> result = arguments.take_if_given("default");
  if (const Value* value = self.dict().find(key)) result = *value;
  if (!result) throw InputError("the dict has no key {}", repr(key).view());
  self.dict().erase(key);
  return *result;
}

Value dict_popitem(Self self, Arguments& /*arguments*/) {
  if (!self.truthy()) throw InputError("the dict has no item to pop");
  const auto [key, value] = self.dict().entries().back();
  self.dict().erase(key);
  return make_pair(key, value);
}

Value dict_setdefault(Self self, Arguments& arguments) {
  const Value key = arguments.take("key");
  Value absent = arguments.take("default", None{});
  if (const Value* value = self.dict().find(key)) return *value;
  self.dict().may_form_cycle();
  self.dict().set(key, absent);
  return absent;
}

Value dict_update(Self self, Arguments& arguments) {
  self.dict().may_form_cycle();
  update(self.dict(), arguments);
  return None{};
}

Value dict_copy(Self self, Arguments& /*arguments*/) {
  auto copy = make_object<Dict>();
  for (const auto& [key, value] : self.dict().entries()) copy->set(key, value);
  return copy;
}

Value dict_clear(Self self, Arguments& /*arguments*/) {
  self.dict().clear();
  return None{};
}

constexpr auto kListMethods = std::to_array<Builtin>({
    {"append", list_append},
    {"extend", list_extend},
    {"insert", list_insert},
    {"pop",
     [](Self self, Arguments& arguments) { return pop_at(self, arguments.take("index", -1).index()); }},
    {"remove", list_remove},
    {"clear", list_clear},
    {"reverse", list_reverse},
    {"sort", list_sort},
    {"index", list_index},
    {"count", list_count},
    {"copy", [](Self self, Arguments&) { return make_list(items_of(self)); }},
});

constexpr auto kDictMethods = std::to_array<Builtin>({
    {"get", dict_get},
    {"items", dict_view<List::Kind::items>},
    {"keys", dict_view<List::Kind::keys>},
    {"values", dict_view<List::Kind::values>},
    {"pop", dict_pop},
    {"popitem", dict_popitem},
    {"setdefault", dict_setdefault},
    {"update", dict_update},
    {"copy", dict_copy},
    {"clear", dict_clear},
});

}  // namespace

std::span<const Builtin> list_methods() { return kListMethods; }
std::span<const Builtin> dict_methods() { return kDictMethods; }

void update(Dict& dict, Arguments& arguments) {
  for (const Value& source : arguments.take_other_positional()) {
    for (const Value& entry : Items(source.if_dict() ? view_of(source.dict(), List::Kind::items) : source)) {
      const Items pair = unpack(entry, 2);
      dict.set(pair[0], pair[1]);
    }
  }
  const auto named = arguments.take_other_named();
  for (const auto& [key, value] : named->entries()) dict.set(key, value);
}

}  // namespace sluice::jinja
