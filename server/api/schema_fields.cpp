#include "server/api/schema_fields.h"

namespace sluice {

std::optional<OutputSchema> read_schema(const Field& schema) {
  if (!schema) return std::nullopt;
  if (schema.is_boolean()) return OutputSchema{schema.boolean() ? "true" : "false"};
  return OutputSchema{schema.object_text()};
}

std::optional<OutputSchema> read_response_format(const Field& format) {
  const Field type = format["type"];
  if (format.members().empty() || type.string() == "text") return std::nullopt;
  if (type.string() == "json_object") return read_schema(format["schema"]).value_or(any_object_schema());
  if (type.string() != "json_schema") type.expected("text, json_object or json_schema");
  const Field holder = format["json_schema"] ? format["json_schema"] : format;
  std::optional<OutputSchema> schema = read_schema(holder["schema"]);
  if (!schema) holder["schema"].expected("a JSON Schema");
  holder["strict"].read(schema->strict);
  return schema;
}

std::optional<OutputSchema> read_output_schema(const Field& body) {
  std::optional<OutputSchema> schema = read_response_format(body["response_format"]);
  if (!schema || schema == any_object_schema()) {
    if (const Field own = body["json_schema"]) schema = read_schema(own);
  }
  if (const Field grammar = body["grammar"]; schema && grammar && !grammar.string().empty()) {
    grammar.reject("cannot be used together with a JSON schema");
  }
  return schema;
}

void hold_to_schema(const std::optional<OutputSchema>& schema, const ServedModel& model, Request& request) {
  const std::string& fallback = model.options().json_schema;
  if (!schema && (request.constraint.grammar || fallback.empty())) return;
  const OutputSchema held = schema.value_or(OutputSchema{fallback});
  request.constraint = {.grammar = compile_json_schema(held.text, held.use())};
}

}  // namespace sluice
