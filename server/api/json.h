// JSON as it crosses the wire. Objects keep the order of their keys, since a model sees the order of
// a tool's. Include <nlohmann/json.hpp> to build a value; field.h reads one without it.
#pragma once

#include <string>
#include <string_view>

#include "engine/ordered_json.h"
#include "server/http/message.h"

namespace sluice {

// Takes time linear in the text. Throws InputError unless it is a JSON object, nested within the limit.
Json parse_object(std::string_view text);

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

// The members of two objects, given as text; `overrides` wins. An empty text has none. Throws InputError.
std::string merge_json_objects(std::string_view base, std::string_view overrides);

HttpResponse json_response(const Json& body, int status = 200);

// One frame of a stream of server-sent events.
std::string server_event(const Json& data);

}  // namespace sluice
