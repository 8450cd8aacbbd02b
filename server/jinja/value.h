// The values of the template language, which are Python's. Lists, dicts and other objects are shared by
// reference, and belong to one rendering on one thread.
#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "server/jinja/limits.h"
#include "server/jinja/text.h"

namespace sluice::jinja {

class Arguments;
class Dict;
class List;
class Object;

// Wide enough for the bounds of 64-bit types, which tools' schemas quote. Overflow is an error.
using Integer = __int128_t;

struct None {};

// What a missing variable, key or attribute gives. It prints as nothing, is false and is empty; most
// other uses are errors.
struct Undefined {
  Text name;
};

class Value {
 public:
  Value() = default;
  Value(Undefined undefined) : data_(std::move(undefined)) {}
  Value(None none) : data_(none) {}
  Value(Integer integer) : data_(std::in_place_type<Integer>, integer) {}
  template <std::integral T>
  Value(T number)
      : data_(std::in_place_type<std::conditional_t<std::same_as<T, bool>, bool, Integer>>, number) {}
  Value(double real) : data_(std::in_place_type<double>, real) {}
  Value(Text text) : data_(std::move(text)) {}
  Value(std::shared_ptr<List> list) : data_(std::move(list)) {}
  Value(std::shared_ptr<Dict> dict) : data_(std::move(dict)) {}
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : data_(std::shared_ptr<Object>(std::move(object))) {}

  template <typename T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(data_);
  }
  [[nodiscard]] bool is_integral() const { return is<Integer>() || is<bool>(); }
  [[nodiscard]] bool is_number() const { return is_integral() || is<double>(); }

  // Null if the value is of another type.
  [[nodiscard]] const Text* if_text() const { return std::get_if<Text>(&data_); }
  [[nodiscard]] List* if_list() const { return pointer<List>(); }
  [[nodiscard]] Dict* if_dict() const { return pointer<Dict>(); }
  [[nodiscard]] Object* if_object() const { return pointer<Object>(); }  // neither a list nor a dict

  // These throw InputError if the value is of another type.
  [[nodiscard]] const Text& text() const;
  [[nodiscard]] Dict& dict() const;
  [[nodiscard]] Integer integer() const;
  [[nodiscard]] int64_t index() const;  // an integer, clamped to well past any size
  [[nodiscard]] double real() const;

  [[nodiscard]] bool truthy() const;
  [[nodiscard]] std::string_view type_name() const;

  void require_defined() const;
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  template <typename T>
  [[nodiscard]] T* pointer() const {
    const auto* held = std::get_if<std::shared_ptr<T>>(&data_);
    return held ? held->get() : nullptr;
  }

  std::variant<Undefined, None, bool, Integer, double, Text, std::shared_ptr<List>, std::shared_ptr<Dict>,
               std::shared_ptr<Object>>
      data_;
};

// Whatever is held by reference. Make one with make_object.
class Object : public std::enable_shared_from_this<Object> {
 public:
  virtual ~Object() = default;

  [[nodiscard]] virtual std::string_view type_name() const = 0;
  virtual std::optional<Value> attribute(std::string_view /*name*/) { return std::nullopt; }
  [[nodiscard]] virtual bool callable() const { return false; }
  virtual Value call(Arguments& arguments);

  // Deletes without recursion, however long the chain of objects that this one holds.
  static void release(Object* object);

  // Call before storing a value in an object that a template already holds: only that can close a cycle.
  void may_form_cycle();

 private:
  friend class CycleBreaker;
  virtual void drop_references() {}

  Object* next_to_release_ = nullptr;
  bool watched_ = false;
};

template <std::derived_from<Object> T, typename... Parameters>
std::shared_ptr<T> make_object(Parameters&&... parameters) {
  Budget::spend(kStepsPerAllocation);
  return std::shared_ptr<T>(new T(std::forward<Parameters>(parameters)...), Object::release);
}

// When it ends, empties every object that may have joined a cycle on this thread, so that none leaks.
class CycleBreaker {
 public:
  CycleBreaker() = default;
  ~CycleBreaker();
  CycleBreaker(const CycleBreaker&) = delete;
  CycleBreaker& operator=(const CycleBreaker&) = delete;
};

// Every kind of sequence. A generator is computed at once, but like Python's it is always true, has no
// length and is used up by reading. A group is the tuple that `groupby` gives.
class List final : public Object {
 public:
  enum class Kind : uint8_t { list, tuple, group, range, keys, values, items, generator };

  List(Kind kind, std::vector<Value> items) : kind(kind), items(std::move(items)) {}

  [[nodiscard]] std::string_view type_name() const override;
  [[nodiscard]] bool is_tuple() const { return kind == Kind::tuple || kind == Kind::group; }
  [[nodiscard]] bool is_indexed() const { return kind <= Kind::range; }

  const Kind kind;
  std::vector<Value> items;

 private:
  void drop_references() override { items.clear(); }
};

// Appends to a list in the making, within the limits.
void push(std::vector<Value>& items, Value item);
Value make_list(std::vector<Value> items, List::Kind kind = List::Kind::list);
Value make_pair(Value first, Value second);

// Keeps its keys in the order of insertion.
class Dict final : public Object {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  [[nodiscard]] std::string_view type_name() const override { return "dict"; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Value* find(const Value& key) const;
  [[nodiscard]] const Value* find(std::string_view key) const;

  void set(Value key, Value value);
  void set(std::string_view key, Value value) { set(Text(key), std::move(value)); }
  void erase(const Value& key);
  void clear();

 private:
  static constexpr size_t kMaxUnindexed = 8;

  template <typename Key>
  [[nodiscard]] std::optional<size_t> position_of(const Key& key) const;
  void extend_index();
  void drop_references() override { clear(); }

  std::vector<Entry> entries_;
  std::multimap<size_t, size_t> positions_by_hash_;  // empty while a scan is quicker
};

}  // namespace sluice::jinja
