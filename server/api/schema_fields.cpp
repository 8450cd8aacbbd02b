#include "server/api/schema_fields.h"

#include "engine/schema/json_schema.h"

namespace sluice {

std::optional<std::string> read_schema(const Field& schema) {
  if (!schema) return std::nullopt;
  if (schema.is_boolean()) return schema.boolean() ? "true" : "false";
  return schema.object_text();
}

std::optional<std::string> read_response_format(const Field& format) {
  const Field type = format["type"];
  if (format.members().empty() || type.string() == "text") return std::nullopt;
  if (type.string() == "json_object")
    return read_schema(format["schema"]).value_or(std::string(kAnyObjectSchema));
  if (type.string() != "json_schema") type.expected("text, json_object or json_schema");
  const Field schema = format["json_schema"] ? format["json_schema"]["schema"] : format["schema"];
  if (!schema) schema.expected("a JSON Schema");
  return read_schema(schema);
}

std::optional<std::string> read_output_schema(const Field& body) {
  std::optional<std::string> schema = read_response_format(body["response_format"]);
  if (!schema || schema == kAnyObjectSchema) {
    if (const Field own = body["json_schema"]) schema = read_schema(own);
  }
  if (const Field grammar = body["grammar"]; schema && grammar && !grammar.string().empty()) {
    grammar.reject("cannot be used together with a JSON schema");
  }
  return schema;
}

void hold_to_schema(const std::optional<std::string>& schema, const ServedModel& model, Request& request) {
  const std::string& fallback = model.options().json_schema;
  if (!schema && (request.constraint.grammar || fallback.empty())) return;
  request.constraint = {.grammar = compile_json_schema(schema.value_or(fallback))};
}

}  // namespace sluice
