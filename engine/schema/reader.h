// Reads the keywords of a JSON Schema, of any draft from 4 to 2020-12, into terms of the algebra.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "engine/schema/algebra.h"

namespace sluice::schema {

struct Document {
  SchemaId root = kAnyValue;
  std::set<std::string> constants{};  // the strings and numbers of `enum` and `const`, as JSON
};

// Reads the root and what it refers to; other definitions are never looked at. A root that lists `properties`
// and gives no `type` is taken as an object. Throws InputError.
Document read_document(Algebra& algebra, std::string_view text);

}  // namespace sluice::schema
