#include "server/api/native/adapters.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

namespace sluice::native {

std::vector<AdapterScale> read_adapters(const Field& list, const ServedModel& model) {
  if (!list.is_array()) list.expected("an array of adapters, each with an id and a scale");
  const int loaded = static_cast<int>(model.weights().adapters.size());
  std::map<int, float> scales;
  for (const Field& item : list.items()) {
    const Field id = item["id"];
    if (loaded == 0) id.reject("names no adapter: the server was started without --lora");
    const float scale = item["scale"].number();
    if (std::abs(scale) > kLargestAdapterScale) {
      item["scale"].expected(fmt::format("a number from -{0} to {0}", kLargestAdapterScale));
    }
    if (!scales.emplace(id.integer_within(0, loaded - 1), scale).second) id.reject("names an adapter twice");
  }
  std::vector<AdapterScale> adapters;
  for (const auto& [adapter, scale] : scales) {
    if (scale != 0) adapters.push_back({adapter, scale});
  }
  return adapters;
}

HttpResponse list_adapters(const Call& call) {
  Json list = Json::array();
  for (const Adapter& adapter : call.model.weights().adapters) {
    list.push_back({{"id", list.size()},
                    {"path", adapter.path.string()},
                    {"scale", 0.0},
                    {"task_name", adapter.task_name},
                    {"prompt_prefix", adapter.prompt_prefix}});
  }
  const Request defaults = call.model.default_request();
  for (const auto [adapter, scale] : defaults.adapters) list[adapter]["scale"] = scale;
  return json_response(list);
}

HttpResponse set_adapters(const Call& call) {
  call.model.set_default_adapters(read_adapters(Field::parse_any(call.http.read_body()), call.model));
  return json_response({{"success", true}});
}

}  // namespace sluice::native
