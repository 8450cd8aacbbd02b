#include "server/jinja/value.h"

#include <algorithm>
#include <array>

#include "engine/error.h"
#include "server/jinja/comparison.h"

namespace sluice::jinja {
namespace {

thread_local std::vector<std::shared_ptr<Object>> watched_objects;

size_t hash_key(std::string_view key) { return hash(key); }
size_t hash_key(const Value& key) { return hash(key); }

bool is_key(const Value& stored, const Value& key) { return equal(stored, key); }
bool is_key(const Value& stored, std::string_view key) {
  return stored.if_text() != nullptr && stored.if_text()->view() == key;
}

}  // namespace

const Text& Value::text() const {
  if (!is<Text>()) refuse("a string");
  return *if_text();
}

Dict& Value::dict() const {
  if (if_dict() == nullptr) refuse("a dict");
  return *if_dict();
}

Integer Value::integer() const {
  if (is<bool>()) return std::get<bool>(data_) ? 1 : 0;
  if (!is<Integer>()) refuse("an integer");
  return std::get<Integer>(data_);
}

int64_t Value::index() const {
  constexpr Integer kFar = Integer{1} << 31;  // so that the product of two fits
  return static_cast<int64_t>(std::clamp(integer(), -kFar, kFar));
}

double Value::real() const {
  if (!is_number()) refuse("a number");
  return is<double>() ? std::get<double>(data_) : static_cast<double>(integer());
}

bool Value::truthy() const {
  if (is<bool>()) return std::get<bool>(data_);
  if (is_number()) return real() != 0;
  if (const Text* text = if_text()) return !text->empty();
  if (const List* list = if_list()) return list->kind == List::Kind::generator || !list->items.empty();
  if (const Dict* dict = if_dict()) return !dict->entries().empty();
  return if_object() != nullptr;
}

std::string_view Value::type_name() const {
  if (const List* list = if_list()) return list->type_name();
  if (const Dict* dict = if_dict()) return dict->type_name();
  if (const Object* object = if_object()) return object->type_name();
  constexpr std::array<std::string_view, 6> kNames = {"Undefined", "None", "bool", "int", "float", "str"};
  return kNames.at(data_.index());
}

void Value::require_defined() const {
  const auto* undefined = std::get_if<Undefined>(&data_);
  if (undefined == nullptr) return;
  if (undefined->name.empty()) throw InputError("a value is undefined");
  throw InputError("'{}' is undefined", undefined->name.view());
}

void Value::refuse(std::string_view expected) const {
  require_defined();
  throw InputError("expected {}, found {}", expected, type_name());
}

Value Object::call(Arguments& /*arguments*/) { throw InputError("{} cannot be called", type_name()); }

void Object::release(Object* object) {
  thread_local Object* waiting = nullptr;
  thread_local bool releasing = false;
  object->next_to_release_ = std::exchange(waiting, object);
  if (std::exchange(releasing, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_release_);
  releasing = false;
}

void Object::may_form_cycle() {
  if (!std::exchange(watched_, true)) watched_objects.push_back(shared_from_this());
}

CycleBreaker::~CycleBreaker() {
  for (const auto& object : std::exchange(watched_objects, {})) {
    object->drop_references();
    object->watched_ = false;
  }
}

std::string_view List::type_name() const {
  constexpr std::array<std::string_view, 8> kNames = {"list",      "tuple",       "tuple",      "range",
                                                      "dict_keys", "dict_values", "dict_items", "generator"};
  return kNames.at(static_cast<size_t>(kind));
}

void push(std::vector<Value>& items, Value item) {
  check_item_count(items.size() + 1);
  Budget::spend(sizeof(Value) / kBytesPerStep);
  items.push_back(std::move(item));
}

Value make_list(std::vector<Value> items, List::Kind kind) {
  return make_object<List>(kind, std::move(items));
}

Value make_pair(Value first, Value second) {
  std::vector<Value> items;
  push(items, std::move(first));
  push(items, std::move(second));
  return make_list(std::move(items), List::Kind::tuple);
}

template <typename Key>
std::optional<size_t> Dict::position_of(const Key& key) const {
  if (positions_by_hash_.empty()) {
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (is_key(entries_[i].key, key)) return i;
    }
    return std::nullopt;
  }
  Budget::spend(kStepsPerAllocation);
  for (auto [next, end] = positions_by_hash_.equal_range(hash_key(key)); next != end; ++next) {
    if (is_key(entries_[next->second].key, key)) return next->second;
  }
  return std::nullopt;
}

const Value* Dict::find(std::string_view key) const {
  Budget::spend(key.size() / kBytesPerStep);
  const auto position = position_of(key);
  return position ? &entries_[*position].value : nullptr;
}

const Value* Dict::find(const Value& key) const {
  if (const Text* text = key.if_text()) return find(text->view());
  const auto position = position_of(key);
  return position ? &entries_[*position].value : nullptr;
}

void Dict::set(Value key, Value value) {
  if (!is_hashable(key)) key.refuse("a string, a number or a tuple as a key");
  if (const Value* present = find(key)) {
    *const_cast<Value*>(present) = std::move(value);
    return;
  }
  check_item_count(entries_.size() + 1);
  Budget::spend_bytes(sizeof(Entry));
  entries_.push_back({std::move(key), std::move(value)});
  extend_index();
}

void Dict::extend_index() {
  if (entries_.size() <= kMaxUnindexed) return;
  for (size_t i = positions_by_hash_.size(); i < entries_.size(); ++i) {
    Budget::spend(kStepsPerAllocation);
    positions_by_hash_.emplace(hash(entries_[i].key), i);
  }
}

void Dict::erase(const Value& key) {
  const auto position = position_of(key);
  if (!position) return;
  entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(*position));
  positions_by_hash_.clear();
  extend_index();
}

void Dict::clear() {
  entries_.clear();
  positions_by_hash_.clear();
}

}  // namespace sluice::jinja
