#include "server/jinja/comparison.h"

#include <algorithm>
#include <numeric>

#include "engine/error.h"
#include "server/jinja/access.h"
#include "server/jinja/strings.h"

namespace sluice::jinja {
namespace {

std::partial_ordering compare_numbers(const Value& left, const Value& right) {
  if (left.is_integral() && right.is_integral()) return left.integer() <=> right.integer();
  return left.real() <=> right.real();
}

bool are_alike(const List& left, const List& right) {
  return left.kind == right.kind || (left.is_tuple() && right.is_tuple());
}

bool equal_dicts(const Dict& left, const Dict& right) {
  return left.entries().size() == right.entries().size() &&
         std::ranges::all_of(left.entries(), [&](const Dict::Entry& entry) {
           const Value* other = right.find(entry.key);
           return other != nullptr && equal(entry.value, *other);
         });
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  if (left.is<Text>() && right.is<Text>()) {
    const std::string_view text = left.if_text()->view();
    Budget::spend_bytes(text.size() == right.if_text()->size() ? text.size() : 0);
    return text == right.if_text()->view();
  }
  const Nesting nesting;
  if (left.is_number() && right.is_number()) return compare_numbers(left, right) == 0;
  if (identical(left, right) || (left.is<Undefined>() && right.is<Undefined>())) return true;
  if (left.if_dict() && right.if_dict()) return equal_dicts(left.dict(), right.dict());
  return left.if_list() && right.if_list() && are_alike(*left.if_list(), *right.if_list()) &&
         std::ranges::equal(left.if_list()->items, right.if_list()->items, equal);
}

bool identical(const Value& left, const Value& right) {
  if (left.if_list()) return left.if_list() == right.if_list();
  if (left.if_dict()) return left.if_dict() == right.if_dict();
  if (left.if_object()) return left.if_object() == right.if_object();
  if (left.is<Undefined>() || left.type_name() != right.type_name()) return false;
  return left.is<None>() || equal(left, right);
}

std::partial_ordering compare(const Value& left, const Value& right) {
  const Nesting nesting;
  if (left.is_number() && right.is_number()) return compare_numbers(left, right);
  if (left.is<Text>() && right.is<Text>()) {
    Budget::spend_bytes(std::min(left.text().size(), right.text().size()));
    return left.text().view() <=> right.text().view();  // UTF-8 sorts as its code points do
  }
  if (left.if_list() && right.if_list() && are_alike(*left.if_list(), *right.if_list())) {
    const auto& ours = left.if_list()->items;
    const auto& theirs = right.if_list()->items;
    const auto [our, their] = std::ranges::mismatch(ours, theirs, equal);
    if (our == ours.end() || their == theirs.end()) return ours.size() <=> theirs.size();
    return compare(*our, *their);
  }
  left.require_defined();
  right.require_defined();
  throw InputError("{} and {} cannot be ordered", left.type_name(), right.type_name());
}

bool contains(const Value& container, const Value& item) {
  if (const Text* text = container.if_text()) return find(text->view(), item.text().view()) != kNotFound;
  if (const Dict* dict = container.if_dict()) return dict->find(item) != nullptr;
  for (const Value& candidate : Items(container)) {
    if (equal(candidate, item)) return true;
  }
  return false;
}

bool is_hashable(const Value& value) {
  const Nesting nesting;
  const List* list = value.if_list();
  if (list == nullptr) return value.if_dict() == nullptr;
  return list->is_tuple() && std::ranges::all_of(list->items, is_hashable);
}

size_t hash(std::string_view text) {
  Budget::spend_bytes(text.size());
  return std::hash<std::string_view>{}(text);
}

size_t hash(const Value& value) {
  const Nesting nesting;
  if (const Text* text = value.if_text()) return hash(text->view());
  if (value.is_number()) return std::hash<double>{}(value.real());
  size_t combined = std::hash<Object*>{}(value.if_object());
  if (const List* list = value.if_list()) {
    for (const Value& item : list->items) combined = 31 * combined + hash(item);
  }
  return combined;
}

std::vector<Value> sort_by(const std::vector<Value>& items, const std::vector<Value>& keys, bool reverse) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t first, size_t second) {
    return (reverse ? compare(keys[second], keys[first]) : compare(keys[first], keys[second])) < 0;
  });
  std::vector<Value> sorted;
  for (const size_t position : order) push(sorted, items[position]);
  return sorted;
}

}  // namespace sluice::jinja
