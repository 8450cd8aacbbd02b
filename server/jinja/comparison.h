// Python's equality, order, membership and hashing. A string's origin plays no part in them.
#pragma once

#include <compare>

#include "server/jinja/value.h"

namespace sluice::jinja {

bool equal(const Value& left, const Value& right);
bool identical(const Value& left, const Value& right);  // Python's `is`

// Throws InputError for types that have no order between them.
std::partial_ordering compare(const Value& left, const Value& right);

bool contains(const Value& container, const Value& item);

// Equal values have equal hashes.
bool is_hashable(const Value& value);
size_t hash(const Value& value);
size_t hash(std::string_view text);

// Sorts `items` by `keys`, one for each. Equal keys keep their order.
std::vector<Value> sort_by(const std::vector<Value>& items, const std::vector<Value>& keys, bool reverse);

}  // namespace sluice::jinja
