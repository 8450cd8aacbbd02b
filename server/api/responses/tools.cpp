#include "server/api/responses/tools.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace sluice::responses {
namespace {

constexpr std::string_view kCustomParameters =
    R"({"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false})";

std::string qualified(const std::string& group, const std::string& name) {
  return group.empty() ? name : group + "__" + name;
}

bool is_callable(const std::string& type) { return type == "function" || type == "custom"; }

ToolChoice::Mode read_mode(const Field& mode) {
  if (mode.string() == "none") return ToolChoice::Mode::none;
  if (mode.string() == "auto") return ToolChoice::Mode::automatic;
  if (mode.string() == "required") return ToolChoice::Mode::required;
  mode.expected("none, auto or required");
}

std::string description_of(const Field& tool) {
  std::string description;
  tool["description"].read(description);
  if (const Field grammar = tool["format"]["definition"]) {
    append_line(description, "The input must match this grammar:");
    append_line(description, grammar.string());
  }
  return description;
}

}  // namespace

std::string function_name(const Field& reference) {
  std::string group;
  reference["namespace"].read(group);
  return qualified(group.empty() ? group : read_name(reference["namespace"]), read_name(reference["name"]));
}

std::string custom_arguments(const std::string& input) { return to_text({{"input", input}}); }

std::string custom_input(const std::string& arguments) {
  Json input = parsed_arguments(arguments).value_or(Json())["input"];
  return input.is_string() ? input.get<std::string>() : "";
}

Tools::Tools(const Field& body) {
  read_choice(body["tool_choice"]);
  for (const Field& tool : body["tools"].items()) {
    if (add(tool, "")) accepted_.push_back(tool);
  }
  if (!body["input"].is_array()) return;
  for (const Field& item : body["input"].items()) {
    if (!item["type"] || item["type"].string() != "additional_tools") continue;
    for (const Field& tool : item["tools"].items()) add(tool, "");
  }
}

void Tools::read_choice(const Field& choice) {
  if (!choice) return;
  if (!choice.is_object()) {
    choice_.mode = read_mode(choice);
  } else if (is_callable(choice["type"].string())) {
    choice_ = {.mode = ToolChoice::Mode::required, .name = function_name(choice)};
  } else if (choice["type"].string() == "allowed_tools") {
    choice_.mode = read_mode(choice["mode"]);
    allowed_.emplace();
    for (const Field& tool : choice["tools"].items()) {
      if (tool["name"]) allowed_->insert(function_name(tool));
    }
  } else {
    choice["type"].unsupported("a hosted tool");
  }
}

// False if the tool is skipped.
bool Tools::add(const Field& tool, const std::string& group) {
  const std::string& type = tool["type"].string();
  if (type == "namespace" && group.empty()) {
    for (const Field& member : tool["tools"].items()) add(member, read_name(tool["name"]));
    return true;
  }
  if (!is_callable(type)) {
    list_.skip(tool["type"]);
    return false;
  }
  const ToolName name{.group = group, .name = read_name(tool["name"]), .custom = type == "custom"};
  const std::string function = qualified(group, name.name);
  if (!names_.emplace(function, name).second) tool["name"].reject("is also the name of an earlier tool");
  if (!allowed_ || allowed_->contains(function) || allowed_->contains(group)) {
    list_.add(function, description_of(tool),
              name.custom ? std::string(kCustomParameters) : read_object(tool["parameters"]));
  }
  return true;
}

ToolName Tools::client_name(const std::string& function) const {
  const auto found = names_.find(function);
  return found == names_.end() ? ToolName{.name = function} : found->second;
}

Json Tools::accepted() const {
  Json tools = Json::array();
  for (const Field& field : accepted_) {
    Json& tool = tools.emplace_back(parse_object(field.object_text()));
    if (tool["type"] != "function") continue;
    // A response must have these, if only as nulls.
    tool.emplace("parameters", nullptr);
    tool.emplace("strict", nullptr);
  }
  return tools;
}

}  // namespace sluice::responses
