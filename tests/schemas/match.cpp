// Compiles schemas for the Python tests, and matches texts against them. One JSON object a line:
//   {"schemas", "texts"}, and optionally "use": "arguments" and "literals": "python"
//   {"parameters_of", "texts"}
// The first gets {"matches", "cpu_ms"}, for the choice of the schemas. The second gets {"parameters"}, each
// with the texts that its symbols match. Either may get {"error"}. A schema is given as text.
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/schema/json_schema.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

Json match_schemas(const Json& request) {
  const SchemaOptions options = {
      request.value("use", "") == "arguments" ? SchemaUse::arguments : SchemaUse::reply,
      request.value("literals", "") == "python" ? Literals::python : Literals::json};
  const std::clock_t start = std::clock();
  GrammarBuilder builder;
  std::vector<Symbol> symbols;
  for (const Json& schema : request.at("schemas")) {
    symbols.push_back(add_json_schema(builder, schema.get_ref<const std::string&>(), options));
  }
  const std::shared_ptr<const Grammar> grammar = builder.compile(builder.choice(symbols));
  const double milliseconds = 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  Json matches = Json::array();
  for (const Json& text : request.at("texts")) matches.push_back(grammar->matches(text.get<std::string>()));
  return {{"matches", matches}, {"cpu_ms", milliseconds}};
}

Json match_parameters(const Json& request) {
  GrammarBuilder builder;
  const auto matched = [&](Symbol symbol) {
    Json texts = Json::array();
    for (const Json& text : request.at("texts")) {
      if (builder.matches(symbol, text.get<std::string>())) texts.push_back(text);
    }
    return texts;
  };
  Json parameters = Json::array();
  for (const Parameter& parameter : add_parameters(builder, request.at("parameters_of").get<std::string>())) {
    parameters.push_back({{"name", parameter.name},
                          {"required", parameter.required},
                          {"may_be_string", parameter.may_be_string},
                          {"may_be_other", parameter.may_be_other},
                          {"value", matched(parameter.value)},
                          {"raw_string", matched(parameter.raw_string)},
                          {"non_string", matched(parameter.non_string)}});
  }
  return {{"parameters", parameters}};
}

}  // namespace
}  // namespace sluice

int main() {
  using sluice::Json;
  for (std::string line; std::getline(std::cin, line);) {
    Json reply;
    try {
      const Json request = Json::parse(line);
      reply =
          request.contains("schemas") ? sluice::match_schemas(request) : sluice::match_parameters(request);
    } catch (const sluice::InputError& error) {
      reply["error"] = error.what();
    }
    std::cout << reply.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}
