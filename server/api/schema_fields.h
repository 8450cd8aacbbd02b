// The fields that hold a reply to a JSON Schema, in every dialect.
//
// A schema is strict only if its format says so. All of these throw HttpError 400 or InputError.
#pragma once

#include <optional>

#include "server/api/field.h"
#include "server/chat/reply_grammar.h"
#include "server/served_model.h"

namespace sluice {

inline OutputSchema any_object_schema() { return {R"({"type":"object"})"}; }

// A field that is itself a schema: an object or a boolean. Nothing if it is absent.
std::optional<OutputSchema> read_schema(const Field& schema);

// An object whose `type` is text, json_object or json_schema, and whose schema is `json_schema.schema` or
// `schema`: a chat's `response_format`, a response's `text.format`, a message's `output_config.format`.
// Nothing if it is absent or asks for text.
std::optional<OutputSchema> read_response_format(const Field& format);

// From a body's `response_format` or `json_schema`. A `grammar` beside either is refused.
std::optional<OutputSchema> read_output_schema(const Field& body);

// Holds a raw completion to the schema. If it has neither that nor a grammar, the server's schema applies.
// A chat's goes in Chat::output_schema.
void hold_to_schema(const std::optional<OutputSchema>& schema, const ServedModel& model, Request& request);

}  // namespace sluice
