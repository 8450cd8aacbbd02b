// The algebra of arrays and objects: emptiness, intersection and difference.
#include <algorithm>

#include "engine/schema/algebra.h"

namespace sluice::schema {
namespace {

constexpr int kProbedLevels = 3;
constexpr size_t kMostShapes = 1024;
constexpr size_t kMostFailures = 32;  // of one difference; the rest are left out

Count overlap(Count left, Count right) {
  return {std::max(left.min, right.min), std::min(left.max, right.max)};
}

template <typename Shape>
void add_wrong_sizes(const Shape& shape, Count allowed, std::vector<Shape>& ways) {
  if (allowed.min > shape.size.min) ways.emplace_back(shape).size = overlap(shape.size, {0, allowed.min - 1});
  if (allowed.max < shape.size.max) ways.emplace_back(shape).size = overlap(shape.size, {allowed.max + 1});
}

}  // namespace

SchemaId Algebra::value_of(const ObjectShape& object, const std::string& name) const {
  if (const Property* property = object.named.find(name)) return property->value;
  for (const OtherProperties& others : object.others) {
    if (strings.contains(others.names, name)) return others.value;
  }
  return kNoValue;
}

bool Algebra::is_empty(SchemaId schema, int levels) {
  if (schema == kNoValue || levels == 0) return schema == kNoValue;
  const Values* values = nullptr;
  try {
    const Descent probe(probes_);
    values = &normalise(schema);
  } catch (const Cycle&) {
    return false;  // it recurs through the very array or object that asks
  }
  const auto has_none = [&](const auto& shape) { return is_empty(shape, levels - 1); };
  return !values->approximate && values->literals == 0 && builder().is_nothing(values->numbers) &&
         builder().is_nothing(values->strings) && std::ranges::all_of(values->arrays, has_none) &&
         std::ranges::all_of(values->objects, has_none);
}

bool Algebra::is_empty(const ArrayShape& array, int levels) {
  for (size_t i = 0; i < array.size.min && i <= array.prefix.size(); ++i) {
    spend(1);
    if (is_empty(array.item(i), levels)) return true;
  }
  return array.size.min > array.size.max;
}

bool Algebra::is_empty(const ObjectShape& object, int levels) {
  spend(object.named.size());
  const auto is_impossible = [&](const Property& member) {
    return member.required && is_empty(member.value, levels);
  };
  return object.size.min > object.size.max || std::ranges::any_of(object.named, is_impossible);
}

bool Algebra::are_disjoint(const ArrayShape& left, const ArrayShape& right) {
  return is_empty(intersect(left, right), kProbedLevels);
}

// The same as testing their intersection, but it stops at the member that tells them apart.
bool Algebra::are_disjoint(const ObjectShape& left, const ObjectShape& right) {
  const auto rules_out = [&](const ObjectShape& asking, const ObjectShape& other) {
    return std::ranges::any_of(asking.named, [&](const Property& member) {
      spend(1);
      return member.required && is_empty(all_of({member.value, value_of(other, member.name)}), kProbedLevels);
    });
  };
  return rules_out(left, right) || rules_out(right, left);
}

ArrayShape Algebra::intersect(const ArrayShape& left, const ArrayShape& right) {
  ArrayShape both = {.rest = all_of({left.rest, right.rest}),
                     .size = overlap(left.size, right.size),
                     .contains = left.contains,
                     .contains_origin = std::max(left.contains_origin, right.contains_origin),
                     .unique_origin = std::max(left.unique_origin, right.unique_origin)};
  both.contains.insert(both.contains.end(), right.contains.begin(), right.contains.end());
  for (size_t i = 0; i < std::max(left.prefix.size(), right.prefix.size()); ++i) {
    both.prefix.push_back(all_of({left.item(i), right.item(i)}));
  }
  spend(1 + both.prefix.size() + both.contains.size());
  return both;
}

ObjectShape Algebra::intersect(const ObjectShape& left, const ObjectShape& right) {
  if (left.listings < right.listings) return intersect(right, left);  // a listing gives the order
  spend((1 + left.named.size() + left.others.size()) * (1 + right.others.size()) +
        right.named.size() * (1 + left.others.size()));
  ObjectShape both = {.names = all_of({left.names, right.names}),
                      .size = overlap(left.size, right.size),
                      .size_origin = left.size.min > right.size.min ? left.size_origin : right.size_origin,
                      .listings = left.listings + right.listings,
                      .mentions_others = left.mentions_others || right.mentions_others};
  for (const Property& member : left.named) {
    both.named.set({member.name, all_of({member.value, value_of(right, member.name)}), member.required});
  }
  for (const Property& member : right.named) {
    const Property* known = both.named.find(member.name);
    const SchemaId value =
        known != nullptr ? known->value : all_of({member.value, value_of(left, member.name)});
    both.named.set({member.name, value, member.required || (known != nullptr && known->required)});
  }
  for (const OtherProperties& first : left.others) {
    for (const OtherProperties& second : right.others) {
      const Symbol names = strings.intersect(first.names, second.names);
      if (!builder().is_nothing(names)) both.others.push_back({names, all_of({first.value, second.value})});
    }
  }
  return both;
}

template <typename Shape>
std::vector<Shape> Algebra::intersect(const std::vector<Shape>& left, const std::vector<Shape>& right) {
  const bool multiplies = left.size() > 1 && right.size() > 1;
  std::vector<Shape> shapes;
  for (const Shape& first : left) {
    for (const Shape& second : right) {
      if (multiplies && are_disjoint(first, second)) continue;
      shapes.push_back(intersect(first, second));
      if (multiplies && shapes.size() > kMostShapes) {
        throw InputError("the schema's combinators give one value more than {} shapes", kMostShapes);
      }
    }
  }
  return shapes;
}

Values Algebra::intersect(const Values& left, const Values& right) {
  return {.literals = static_cast<uint8_t>(left.literals & right.literals),
          .numbers = numbers.intersect(left.numbers, right.numbers),
          .strings = strings.intersect(left.strings, right.strings),
          .arrays = intersect(left.arrays, right.arrays),
          .objects = intersect(left.objects, right.objects),
          .approximate = left.approximate || right.approximate};
}

// Of the items past both prefixes, only the first is tried as the wrong one.
bool Algebra::add_failures(const ArrayShape& left, const ArrayShape& right, const Origin& origin,
                           std::vector<ArrayShape>& ways) {
  add_wrong_sizes(left, right.size, ways);
  const uint32_t last = std::max(left.prefix.size(), right.prefix.size());
  for (uint32_t i = 0; i <= last; ++i) {
    if (right.item(i) == kAnyValue) continue;
    spend(1 + last);
    ArrayShape& way = ways.emplace_back(left);
    way.size.min = std::max(way.size.min, i + 1);
    way.prefix.resize(std::max<size_t>(way.prefix.size(), i + 1), way.rest);
    way.prefix[i] = all_of({way.prefix[i], negation(right.item(i), origin)});
  }
  for (const SchemaId wanted : right.contains) {
    ways.push_back(intersect(left, ArrayShape{.rest = negation(wanted, origin)}));
  }
  const bool covers_rest = right.rest == kAnyValue || right.rest == kNoValue || right.rest == left.rest;
  return (covers_rest || left.size.max <= last + 1) && right.unique_origin.empty();
}

// Only a member that one of them names is tried as the wrong one.
bool Algebra::add_failures(const ObjectShape& left, const ObjectShape& right, const Origin& origin,
                           std::vector<ObjectShape>& ways) {
  const auto add_wrong = [&](const std::string& name, bool must_be_present) {
    const SchemaId allowed = value_of(right, name);
    if (allowed == kAnyValue && must_be_present) return;
    spend(1 + left.named.size());
    const SchemaId wrong = all_of({value_of(left, name), negation(allowed, origin)});
    ways.emplace_back(left).named.set({name, wrong, must_be_present});
  };
  // A member that only `right` requires may be wrong or absent.
  for (const Property& member : right.named) {
    const Property* own = left.named.find(member.name);
    add_wrong(member.name, !member.required || (own != nullptr && own->required));
  }
  for (const Property& member : left.named) {
    if (right.named.find(member.name) == nullptr) add_wrong(member.name, true);
  }
  const size_t sized = ways.size();
  add_wrong_sizes(left, right.size, ways);
  for (size_t i = sized; i < ways.size(); ++i) ways[i].size_origin = origin;
  const bool takes_any_other = right.others.size() == 1 && right.others[0].names == strings.plain() &&
                               right.others[0].value == kAnyValue;
  return right.names == kAnyValue && (takes_any_other || left.others.empty());
}

template <typename Shape>
bool Algebra::subtract(std::vector<Shape>& left, const std::vector<Shape>& right, const Origin& origin) {
  bool exact = true;
  for (const Shape& unwanted : right) {
    std::vector<bool> overlaps;
    std::vector<Shape> ways;
    for (const Shape& shape : left) {
      overlaps.push_back(!are_disjoint(shape, unwanted));
      if (overlaps.back() && !add_failures(shape, unwanted, origin, ways)) exact = false;
    }
    std::erase_if(ways, [&](const Shape& way) { return is_empty(way, kProbedLevels); });
    if (ways.size() > kMostFailures) {
      ways.resize(kMostFailures);
      exact = false;
    }
    // Only now does `left` change, so that a fault above leaves it whole.
    for (size_t i = 0; i < left.size(); ++i) {
      if (!overlaps[i]) ways.push_back(std::move(left[i]));
    }
    left = std::move(ways);
  }
  return exact;
}

void Algebra::subtract_shapes(Values& left, const Values& right, const Origin& origin) {
  spend(1);
  // Unless a keyword was skipped, the scalars are exact.
  if (right.approximate && (lenient() || !left.arrays.empty() || !left.objects.empty())) {
    throw InputError("it negates a schema whose own negation of arrays or objects is not exact");
  }
  const bool exact_arrays = subtract(left.arrays, right.arrays, origin);
  const bool exact_objects = subtract(left.objects, right.objects, origin);
  left.approximate |= !exact_arrays || !exact_objects;
}

}  // namespace sluice::schema
