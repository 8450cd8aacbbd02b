// Compiles schemas for the Python tests, and matches texts against them. One JSON object a line:
//   {"schemas", "texts"}, and optionally "use": "reply" or "arguments", and "literals": "python"
//   {"signatures_of", "texts"}
// The first gets {"matches", "cpu_ms"}, for the choice of the schemas. The second gets {"signatures"}: lists
// of parameters, each with the texts that its symbols match. Either may get {"error"}. A schema is given as
// text.
#include "engine/schema/json_schema.h"
#include "tests/support/json_lines.h"

namespace sluice {
namespace {

Json match_schemas(const Json& request) {
  const std::string use = request.value("use", "");
  const SchemaOptions options = {
      use == "arguments" ? SchemaUse::arguments
      : use == "reply"   ? SchemaUse::reply
                         : SchemaUse::strict_reply,
      request.value("literals", "") == "python" ? Literals::python : Literals::json};
  const std::clock_t start = std::clock();
  GrammarBuilder builder;
  std::vector<Symbol> symbols;
  for (const Json& schema : request.at("schemas")) {
    symbols.push_back(add_json_schema(builder, schema.get_ref<const std::string&>(), options));
  }
  const std::shared_ptr<const Grammar> grammar = builder.compile(builder.choice(symbols));
  const double milliseconds = cpu_ms_since(start);
  Json matches = Json::array();
  for (const Json& text : request.at("texts")) matches.push_back(grammar->matches(text.get<std::string>()));
  return {{"matches", matches}, {"cpu_ms", milliseconds}};
}

Json match_signatures(const Json& request) {
  GrammarBuilder builder;
  const auto matched = [&](Symbol symbol) {
    Json texts = Json::array();
    for (const Json& text : request.at("texts")) {
      if (builder.matches(symbol, text.get<std::string>())) texts.push_back(text);
    }
    return texts;
  };
  Json signatures = Json::array();
  for (const Signature& signature : add_signatures(builder, request.at("signatures_of").get<std::string>())) {
    Json& parameters = signatures.emplace_back(Json::array());
    for (const Parameter& parameter : signature.parameters) {
      parameters.push_back({{"name", parameter.name},
                            {"required", parameter.occurs == Occurs::once},
                            {"other_names", matched(parameter.other_names)},
                            {"value", matched(parameter.value)},
                            {"raw_string", matched(parameter.raw_string)},
                            {"non_string", matched(parameter.non_string)}});
    }
  }
  return {{"signatures", signatures}};
}

Json answer(const Json& request) {
  return request.contains("schemas") ? match_schemas(request) : match_signatures(request);
}

}  // namespace
}  // namespace sluice

int main() { sluice::answer_lines(sluice::answer); }
