// Turns a JSON Schema into a grammar for the values that satisfy it. docs/json-schema.md lists the keywords.
//
// A schema is given as JSON text. Symbols match a value alone, with no whitespace around it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/grammar/grammar.h"

namespace sluice {

enum class SchemaUse : uint8_t {
  // Whatever matches is valid; some members keep their order. A schema that is malformed, too complex
  // or unsatisfiable throws InputError, as does a keyword that cannot be enforced, with its path.
  strict_reply,
  // The same, but such a keyword is skipped.
  reply,
  // The arguments of a tool: an object, with members in any order. An object that lists `properties` has no
  // others unless it says so. Whatever would make a reply's schema throw is left unenforced.
  arguments,
};

enum class Literals : uint8_t {
  json,
  python,  // also True, False, None and single quotes
};

struct SchemaOptions {
  SchemaUse use = SchemaUse::strict_reply;
  Literals literals = Literals::json;
  std::string_view
      raw_quote{};  // if set, it encloses strings, which have no escapes; and names have no quotes
};

Symbol add_json_schema(GrammarBuilder& builder, std::string_view schema, SchemaOptions options = {});

// The grammar of a whole reply, which may start with a little whitespace.
std::shared_ptr<const Grammar> compile_json_schema(std::string_view schema, SchemaUse use);

// One argument of a tool, for the formats that write each apart.
struct Parameter {
  Occurs occurs = Occurs::at_most_once;  // any number of times if the schema does not name it
  std::string name{};
  Symbol other_names{};  // the names that it may then have; regular

  Symbol value{};       // any valid value, with strings in quotes
  Symbol raw_string{};  // the valid strings, with no quotes or escapes; regular
  Symbol non_string{};  // the valid values that are not strings
  Symbol literal{};     // those among true, false and null; regular
};

// The parameters that may come together in one call, in any order.
struct Signature {
  std::vector<Parameter> parameters{};
  uint32_t least = 0;
  uint32_t most = kUnbounded;
};

// One for each shape of object that a tool's arguments may have. None if the schema cannot be used.
std::vector<Signature> add_signatures(GrammarBuilder& builder, std::string_view schema,
                                      Literals literals = Literals::json, std::string_view raw_quote = "");

}  // namespace sluice
