// Schemas as terms of set algebra, and their reduction to the normal form of values.h.
//
// Intersections and unions are exact. A difference may leave out valid arrays and objects, and is then marked
// as approximate. Work is counted in steps, so a schema that blows up is refused on any machine.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/error.h"
#include "engine/schema/json_schema.h"
#include "engine/schema/numbers.h"
#include "engine/schema/strings.h"
#include "engine/schema/values.h"

namespace sluice::schema {

// A fault that already names its keyword and place.
struct Refusal : InputError {
  Refusal(const Origin& origin, std::string_view reason)
      : InputError("the schema's {} cannot be enforced: {}", origin, reason) {}
};

// A value that the standard does not allow at its place. Only a tool's schema is excused.
struct Malformed : InputError {
  Malformed(std::string_view path, std::string_view reason)
      : InputError("the schema is not valid at {}: {}", path, reason) {}
};

// Counts one level of recursion for as long as it lives. Throws InputError past the limit.
class Descent {
 public:
  explicit Descent(int& depth);
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  int& depth_;
};

// Any method may throw InputError.
class Algebra {
 public:
  Algebra(GrammarBuilder& builder, Escapes escapes, SchemaUse use);

  GrammarBuilder& builder() const { return strings.builder(); }
  bool lenient() const { return use_ != SchemaUse::strict_reply; }  // what cannot be enforced is skipped
  bool is_for_tool() const { return use_ == SchemaUse::arguments; }
  void spend(size_t steps);
  // Runs `work`, and returns whether it finished. A fault in it is skipped, or else refused in origin's name.
  bool enforce(const Origin& origin, const std::function<void()>& work) const;

  SchemaId leaf(Values values);
  SchemaId all_of(const std::vector<SchemaId>& parts);
  SchemaId any_of(std::vector<SchemaId> parts);
  SchemaId one_of(std::vector<SchemaId> parts, const Origin& origin);
  SchemaId negation(SchemaId part, const Origin& origin);
  // For references: a name can be used before it is defined.
  SchemaId declare(const Origin& origin);
  void define(SchemaId name, SchemaId body);

  // The result lives as long as the algebra.
  const Values& normalise(SchemaId schema);
  const Values& any_value() const { return *terms_[kAnyValue].values; }
  SchemaId value_of(const ObjectShape& object, const std::string& name) const;

  const Strings strings;
  Numbers numbers;

 private:
  enum class Kind : uint8_t { leaf, all_of, any_of, one_of, negation, name };

  struct Term {
    Kind kind = Kind::leaf;
    std::vector<SchemaId> parts{};
    Origin origin{};
    std::optional<Values> values{};
    bool in_progress = false;
  };

  // In algebra.cpp.
  SchemaId intern(Kind kind, std::vector<SchemaId> parts, const Origin& origin = {});
  Values reduce(const Term& term);
  Values reduce_all_of(const std::vector<SchemaId>& parts);
  Values reduce_one_of(const Term& term);
  Values unite(const std::vector<const Values*>& sets);
  void exclude(Values& values, const Term& negation);

  // In shapes.cpp. These see a few levels deep: if they say that a set is empty, it is.
  bool is_empty(SchemaId schema, int levels);
  bool is_empty(const ArrayShape& array, int levels);
  bool is_empty(const ObjectShape& object, int levels);
  bool are_disjoint(const ArrayShape& left, const ArrayShape& right);
  bool are_disjoint(const ObjectShape& left, const ObjectShape& right);

  Values intersect(const Values& left, const Values& right);
  ArrayShape intersect(const ArrayShape& left, const ArrayShape& right);
  ObjectShape intersect(const ObjectShape& left, const ObjectShape& right);
  template <typename Shape>
  std::vector<Shape> intersect(const std::vector<Shape>& left, const std::vector<Shape>& right);

  // Each adds the ways in which a value of `left` can fail `right`, and returns whether it found them all.
  bool add_failures(const ArrayShape& left, const ArrayShape& right, const Origin& origin,
                    std::vector<ArrayShape>& ways);
  bool add_failures(const ObjectShape& left, const ObjectShape& right, const Origin& origin,
                    std::vector<ObjectShape>& ways);
  template <typename Shape>
  bool subtract(std::vector<Shape>& left, const std::vector<Shape>& right, const Origin& origin);
  // Leaves the scalars as they are.
  void subtract_shapes(Values& left, const Values& right, const Origin& origin);

  // Thrown on reaching a term whose reduction is in progress.
  struct Cycle : Refusal {
    using Refusal::Refusal;
  };

  SchemaUse use_;
  int64_t steps_left_;
  int depth_ = 0;
  int probes_ = 0;  // calls of is_empty in progress
  std::deque<Term> terms_;
  std::map<std::pair<Kind, std::vector<SchemaId>>, SchemaId> ids_;
};

}  // namespace sluice::schema
