#include "server/api/json.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "engine/error.h"

namespace sluice {

Json parse_object(std::string_view text) {
  Json value = parse_ordered_json(text);
  if (!value.is_object()) throw InputError("expected a JSON object, found {}", value.type_name());
  return value;
}

std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string merge_json_objects(std::string_view base, std::string_view overrides) {
  std::vector<Json> objects;
  for (const std::string_view text : {base, overrides}) {
    if (!text.empty()) objects.push_back(parse_object(text));
  }
  return to_text(merge_objects(std::move(objects)));
}

HttpResponse json_response(const Json& body, int status) { return {.status = status, .body = to_text(body)}; }

std::string server_event(const Json& data) { return "data: " + to_text(data) + "\n\n"; }

}  // namespace sluice
