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
  reply,
  // The arguments of a tool: an object, with members in any order. An object that lists `properties` has no
  // others unless it says so. Whatever would make a reply's schema throw is left unenforced.
  arguments,
};

enum class Literals : uint8_t {
  json,
  python,  // True, False and None; strings are still JSON's
};

struct SchemaOptions {
  SchemaUse use = SchemaUse::reply;
  Literals literals = Literals::json;
  std::string_view
      raw_quote{};  // if set, it encloses strings, which have no escapes; and names have no quotes
};

Symbol add_json_schema(GrammarBuilder& builder, std::string_view schema, SchemaOptions options = {});

// The grammar of a whole reply, which may start with a little whitespace.
std::shared_ptr<const Grammar> compile_json_schema(std::string_view schema);

// One argument of a tool, for the formats that write each apart.
struct Parameter {
  std::string name{};
  bool required = false;
  bool may_be_string = false;
  bool may_be_other = false;

  Symbol value{};       // any valid value, with strings in quotes
  Symbol raw_string{};  // the valid strings, with no quotes or escapes; regular
  Symbol non_string{};  // the valid values that are not strings
};

// The named members of a tool's arguments, in the schema's order and read as SchemaUse::arguments. Where
// the schema gives several kinds of object, a member is required only if all of them require it.
std::vector<Parameter> add_parameters(GrammarBuilder& builder, std::string_view schema,
                                      Literals literals = Literals::json, std::string_view raw_quote = "");

}  // namespace sluice
