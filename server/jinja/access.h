// Reaching into a value: attributes, items, slices and iteration, by Jinja's rules.
#pragma once

#include "server/jinja/value.h"

namespace sluice::jinja {

// `value.name` prefers a method to a key of that name, and `value[key]` the key. What is missing is
// undefined, but reaching into an undefined value is an error.
Value get_attribute(const Value& value, const Text& name);
Value get_item(const Value& value, const Value& key);
std::optional<Value> find_attribute(const Value& value, std::string_view name);  // never a key

// Each bound is an integer or None.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);

size_t length(const Value& value);
bool is_iterable(const Value& value);

// What a loop over a value sees: a list's items, a dict's keys or a string's characters. As in Python,
// a list may change while it is read, so items are fetched by position and handed out as copies.
class Items {
 public:
  explicit Items(const Value& iterable);

  [[nodiscard]] size_t size() const { return list_.if_list()->items.size(); }
  [[nodiscard]] Value operator[](size_t position) const;
  [[nodiscard]] std::vector<Value> to_vector() const;

  struct End {};
  struct Cursor {
    const Items& items;
    size_t position;

    Value operator*() const { return items[position]; }
    void operator++() { ++position; }
    bool operator==(End /*end*/) const { return position >= items.size(); }
  };
  [[nodiscard]] Cursor begin() const { return {*this, 0}; }
  [[nodiscard]] static End end() { return {}; }

 private:
  Value list_;
};

// A dict's keys, values or items, according to `kind`.
Value view_of(const Dict& dict, List::Kind kind);

// The `count` items of an iterable that must have just so many.
Items unpack(const Value& iterable, size_t count);

}  // namespace sluice::jinja
