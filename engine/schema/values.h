// A set of JSON values in normal form: what it allows of each type, with no combinator left at its top.
//
// Items and members name their schemas by id. Those are normalised on demand, so a schema may recur.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/grammar/grammar.h"

namespace sluice::schema {

using SchemaId = uint32_t;

inline constexpr SchemaId kAnyValue = 0;
inline constexpr SchemaId kNoValue = 1;

// A keyword at its place, as a message names it: 'pattern' at #/properties/code.
using Origin = std::string;

struct Count {
  uint32_t min = 0;
  uint32_t max = kUnbounded;
};

struct ArrayShape {
  SchemaId item(size_t index) const { return index < prefix.size() ? prefix[index] : rest; }

  std::vector<SchemaId> prefix{};
  SchemaId rest = kAnyValue;
  Count size{};
  std::vector<SchemaId> contains{};  // some item satisfies each
  Origin contains_origin{};
  Origin unique_origin{};  // empty if items may repeat
};

struct Property {
  std::string name{};
  SchemaId value = kAnyValue;  // all that applies to this name, patterns too
  bool required = false;
};

struct OtherProperties {
  Symbol names{};
  SchemaId value = kAnyValue;
};

class Properties {
 public:
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }
  size_t size() const { return list_.size(); }

  const Property* find(const std::string& name) const {
    const auto found = places_.find(name);
    return found == places_.end() ? nullptr : &list_[found->second];
  }

  // A name keeps the place at which it was first set.
  void set(Property property) {
    const auto [found, is_new] = places_.try_emplace(property.name, list_.size());
    (is_new ? list_.emplace_back() : list_[found->second]) = std::move(property);
  }

 private:
  std::vector<Property> list_;
  std::map<std::string, size_t> places_;
};

struct ObjectShape {
  Properties named{};
  std::vector<OtherProperties> others{};  // their names are disjoint; a name in none of them is forbidden
  SchemaId names = kAnyValue;             // what every name satisfies
  Count size{};
  Origin size_origin{};

  int listings = 0;              // how many `properties` keywords went into it
  bool mentions_others = false;  // whether any keyword spoke of the members that those do not list
};

// Bits of Values::literals.
inline constexpr uint8_t kNull = 1;
inline constexpr uint8_t kTrue = 2;
inline constexpr uint8_t kFalse = 4;

// By default, the empty set.
struct Values {
  uint8_t literals = 0;
  Symbol numbers{};
  Symbol strings{};
  std::vector<ArrayShape> arrays{};    // any of these
  std::vector<ObjectShape> objects{};  // the same

  // It leaves out valid values or, if a keyword was skipped, takes in others. So it cannot be negated.
  bool approximate = false;
};

}  // namespace sluice::schema
