// The filters that choose from, reorder or combine the items of a list, a dict or a string.
#include <algorithm>
#include <array>

#include "server/jinja/access.h"
#include "server/jinja/arithmetic.h"
#include "server/jinja/builtins.h"
#include "server/jinja/comparison.h"
#include "server/jinja/printing.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

using Self = const Value&;

Value generate(std::vector<Value> items) { return make_list(std::move(items), List::Kind::generator); }

// Follows an `attribute` argument, such as "function.name", "0" or None, from an item.
class Path {
 public:
  explicit Path(const Value& attribute, Value absent = None{}) : absent_(std::move(absent)) {
    if (attribute.is<Text>()) {
      steps_ = split(attribute.text(), Text("."), -1);
      for (Value& step : steps_) {
        if (const auto index = parse_integer(step.text().view(), 10)) step = *index;
      }
    } else if (!attribute.is<None>()) {
      steps_ = {attribute};
    }
  }

  Value operator()(Value item) const {
    for (const Value& step : steps_) {
      Budget::spend(2);
      item = get_item(item, step);
      if (item.is<Undefined>() && !absent_.is<None>()) item = absent_;
    }
    return item;
  }

 private:
  std::vector<Value> steps_;
  Value absent_;
};

template <typename Transform>
std::vector<Value> transformed(const std::vector<Value>& items, const Transform& transform) {
  std::vector<Value> results;
  for (const Value& item : items) push(results, transform(item));
  return results;
}

// What the ordering filters compare. They ignore case unless asked not to.
Value order_key(const Value& value, bool case_sensitive) {
  return value.is<Text>() && !case_sensitive ? change_case(value.text(), Casing::lower) : value;
}

std::vector<Value> order_keys(const std::vector<Value>& items, const Path& path, bool case_sensitive) {
  return transformed(items, [&](const Value& item) { return order_key(path(item), case_sensitive); });
}

std::vector<Value> take_order_keys(const std::vector<Value>& items, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  return order_keys(items, Path(arguments.take("attribute", None{})), case_sensitive);
}

Value sorted(Self self, Arguments& arguments) {
  const bool reverse = arguments.take_flag("reverse");
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Value attribute = arguments.take("attribute", None{});
  const auto paths = attribute.is<Text>() ? split(attribute.text(), Text(","), -1) : std::vector{attribute};
  const std::vector<Value> items = Items(self).to_vector();
  const auto keys = transformed(items, [&](const Value& item) {
    return make_list(
        transformed(paths, [&](const Value& path) { return order_key(Path(path)(item), case_sensitive); }));
  });
  return make_list(sort_by(items, keys, reverse));
}

Value dictsort(Self self, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Text by = arguments.take("by", Text("key")).text();
  if (by.view() != "key" && by.view() != "value") throw InputError("dictsort sorts by key or by value");
  const auto pairs = Items(view_of(self.dict(), List::Kind::items)).to_vector();
  const auto keys = order_keys(pairs, Path(by.view() == "key" ? 0 : 1), case_sensitive);
  return make_list(sort_by(pairs, keys, arguments.take_flag("reverse")));
}

template <Operator kBetter>
Value extreme(Self self, Arguments& arguments) {
  const std::vector<Value> items = Items(self).to_vector();
  const std::vector<Value> keys = take_order_keys(items, arguments);
  size_t best = 0;
  for (size_t i = 1; i < items.size(); ++i) {
    if (apply(kBetter, keys[i], keys[best]).truthy()) best = i;
  }
  return items.empty() ? Value() : items[best];
}

Value unique(Self self, Arguments& arguments) {
  const std::vector<Value> items = Items(self).to_vector();
  const std::vector<Value> keys = take_order_keys(items, arguments);
  Dict firsts;
  for (size_t i = 0; i < items.size(); ++i) {
    if (firsts.find(keys[i]) == nullptr) firsts.set(keys[i], items[i]);
  }
  return generate(Items(view_of(firsts, List::Kind::values)).to_vector());
}

Value groupby(Self self, Arguments& arguments) {
  const Value attribute = arguments.take("attribute");
  const Path path(attribute, arguments.take("default", None{}));
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  std::vector<Value> items = Items(self).to_vector();
  items = sort_by(items, order_keys(items, path, case_sensitive), false);
  const std::vector<Value> keys = order_keys(items, path, case_sensitive);
  std::vector<Value> groups;
  for (size_t begin = 0, end = 0; begin < items.size(); begin = end) {
    std::vector<Value> members;
    while (end < items.size() && (end == begin || equal(keys[end], keys[begin]))) push(members, items[end++]);
    push(groups, make_list({path(items[begin]), make_list(std::move(members))}, List::Kind::group));
  }
  return make_list(std::move(groups));
}

// The filter or test that the next argument names, given the arguments after that.
auto take_builtin(const Builtin& (*require)(std::string_view), const Value& name, Arguments& arguments) {
  return [&builtin = require(name.text().view()), rest = std::exchange(arguments, {})](const Value& item) {
    Arguments copy = rest.clone();
    return builtin.call(item, copy);
  };
}

// The filters that give a generator take None, or anything false, as empty.
std::vector<Value> items_or_none(Self self) {
  return self.truthy() ? Items(self).to_vector() : std::vector<Value>();
}

Value mapped(Self self, Arguments& arguments) {
  if (const auto name = arguments.take_if_given("filter")) {
    return generate(transformed(items_or_none(self), take_builtin(require_filter, *name, arguments)));
  }
  const Value attribute = arguments.take("attribute");
  return generate(transformed(items_or_none(self), Path(attribute, arguments.take("default", None{}))));
}

template <bool kKeepIf, bool kByAttribute>
Value selected(Self self, Arguments& arguments) {
  const Path path(kByAttribute ? arguments.take("attribute") : None{});
  std::function<Value(const Value&)> test = std::identity();
  if (const auto name = arguments.take_if_given("test")) test = take_builtin(require_test, *name, arguments);
  std::vector<Value> kept;
  for (const Value& item : items_or_none(self)) {
    if (test(path(item)).truthy() == kKeepIf) push(kept, item);
  }
  return generate(std::move(kept));
}

Value joined(Self self, Arguments& arguments) {
  const Text separator = to_text(arguments.take("d", Text()));
  const Path path(arguments.take("attribute", None{}));
  return join(transformed(Items(self).to_vector(), [&](const Value& item) { return to_text(path(item)); }),
              separator);
}

Value summed(Self self, Arguments& arguments) {
  const Path path(arguments.take("attribute", None{}));
  Value total = arguments.take("start", 0);
  for (const Value& item : Items(self)) total = apply(Operator::add, total, path(item));
  return total;
}

Value batched(Self self, Arguments& arguments) {
  const auto size = static_cast<size_t>(arguments.take("linecount").index());
  const Value fill = arguments.take("fill_with", None{});
  std::vector<Value> batches;
  for (const Value& item : Items(self)) {
    if (batches.empty() || length(batches.back()) == size) push(batches, make_list({}));
    push(batches.back().if_list()->items, item);
  }
  while (!batches.empty() && !fill.is<None>() && length(batches.back()) < size) {
    push(batches.back().if_list()->items, fill);
  }
  return generate(std::move(batches));
}

Value in_columns(Self self, Arguments& arguments) {
  const int64_t count = arguments.take("slices").index();
  const Value fill = arguments.take("fill_with", None{});
  const Value items = make_list(Items(self).to_vector());
  const auto size = static_cast<int64_t>(length(items));
  std::vector<Value> columns;
  for (int64_t i = 0, end = 0; i < count; ++i) {
    const bool longer = i < size % count;
    const int64_t begin = std::exchange(end, end + size / count + (longer ? 1 : 0));
    push(columns, get_slice(items, begin, end, None{}));
    if (!longer && !fill.is<None>()) push(columns.back().if_list()->items, fill);
  }
  return generate(std::move(columns));
}

Value first(Self self, Arguments& /*arguments*/) {
  if (self.is<Text>()) return get_item(self, 0);
  const Items items(self);
  if (List* list = self.if_list(); list != nullptr && list->kind == List::Kind::generator) {
    for (size_t i = 1; i < items.size(); ++i) push(list->items, items[i]);  // only one is used up
  }
  return items[0];
}

Value last(Self self, Arguments& /*arguments*/) {
  if (self.is<Text>()) return get_item(self, -1);
  const Items items(self);
  return items[items.size() - 1];
}

Value reversed(Self self, Arguments& /*arguments*/) {
  if (self.is<Text>()) return get_slice(self, None{}, None{}, -1);
  std::vector<Value> items = Items(self).to_vector();
  std::ranges::reverse(items);
  const bool was_generator = self.if_list() != nullptr && self.if_list()->kind == List::Kind::generator;
  return was_generator ? make_list(std::move(items)) : generate(std::move(items));
}

Value pairs(Self self, Arguments& /*arguments*/) {
  return generate(Items(self.is<Undefined>() ? self : view_of(self.dict(), List::Kind::items)).to_vector());
}

Value attribute_only(Self self, Arguments& arguments) {
  const Text name = arguments.take("name").text();
  return find_attribute(self, name.view()).value_or(Undefined{name});
}

Value counted(Self self, Arguments& /*arguments*/) { return length(self); }

constexpr auto kFilters = std::to_array<Builtin>({
    {"length", counted},
    {"count", counted},
    {"list", [](Self self, Arguments&) { return make_list(Items(self).to_vector()); }},
    {"items", pairs},
    {"attr", attribute_only},
    {"first", first},
    {"last", last},
    {"min", extreme<Operator::less>},
    {"max", extreme<Operator::greater>},
    {"sum", summed},
    {"join", joined},
    {"map", mapped},
    {"select", selected<true, false>},
    {"reject", selected<false, false>},
    {"selectattr", selected<true, true>},
    {"rejectattr", selected<false, true>},
    {"unique", unique},
    {"reverse", reversed},
    {"sort", sorted},
    {"dictsort", dictsort},
    {"groupby", groupby},
    {"batch", batched},
    {"slice", in_columns},
});

}  // namespace

std::span<const Builtin> collection_filters() { return kFilters; }

}  // namespace sluice::jinja
