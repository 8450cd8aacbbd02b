#include "server/api/openai/conversation_fields.h"

namespace sluice::openai {
namespace {

MessageContent read_content(const Field& content) {
  if (content.is_string()) return content.string();
  if (!content.is_array()) content.expected("a string or an array of parts");
  TextParts parts;
  for (const Field& part : content.items()) {
    const std::string& type = part["type"].string();
    if (type != "text" && type != "refusal") part.unsupported(fmt::format("content of type '{:.40}'", type));
    parts.push_back(part[type].string());
  }
  return parts;
}

void require_function(const Field& tool) {
  const Field type = tool["type"];
  if (type && type.string() != "function") type.unsupported("a tool that is not a function");
  if (tool["function"]["name"].string().empty()) tool["function"]["name"].reject("must not be empty");
}

ToolCall read_tool_call(const Field& field) {
  require_function(field);
  ToolCall call{.name = field["function"]["name"].string(), .arguments = "{}"};
  field["id"].read(call.id);
  // The specification has a string of JSON; some clients send the object itself.
  if (const Field arguments = field["function"]["arguments"]) {
    call.arguments = arguments.is_object() ? arguments.object_text() : arguments.string();
  }
  return call;
}

ChatMessage read_message(const Field& field) {
  const std::optional<ChatRole> role = chat_role_named(field["role"].string());
  if (!role) field["role"].expected("system, developer, user, assistant or tool");
  ChatMessage message{.role = *role};
  field["name"].read(message.name);
  field["tool_call_id"].read(message.tool_call_id);
  if (*role == ChatRole::assistant) {
    if (field["function_call"]) field["function_call"].unsupported("the old form of a tool call");
    for (const Field& call : field["tool_calls"].items()) message.tool_calls.push_back(read_tool_call(call));
    for (const char* name : {"thinking", "reasoning", "reasoning_content"}) {
      if (field[name].is_string()) message.reasoning = field[name].string();
    }
  }
  const bool may_lack_content = !message.tool_calls.empty() || !message.reasoning.empty();
  if (field["content"] || !may_lack_content) message.content = read_content(field["content"]);
  return message;
}

std::string read_tools(const Field& tools) {
  for (const Field& tool : tools.items()) require_function(tool);
  return tools.size() == 0 ? "" : tools.array_text();
}

std::string read_template_variables(const Field& body, std::string variables) {
  if (const Field effort = body["reasoning_effort"]; effort && effort.string() == "none") {
    variables = merge_json_objects(variables, R"({"enable_thinking": false})");
  }
  if (const Field given = body["chat_template_kwargs"])
    variables = merge_json_objects(variables, given.object_text());
  return variables;
}

}  // namespace

Conversation read_conversation(const Field& body, const ServingOptions& options) {
  const Field messages = body["messages"];
  if (!messages.is_array()) messages.expected("an array of messages");
  if (messages.size() == 0) messages.reject("must not be empty");

  Conversation conversation;
  for (const Field& message : messages.items()) conversation.messages.push_back(read_message(message));
  conversation.tools = read_tools(body["tools"]);
  conversation.template_variables = read_template_variables(body, options.template_variables);
  body["add_generation_prompt"].read(conversation.add_generation_prompt);

  const bool ends_with_assistant = conversation.messages.back().role == ChatRole::assistant;
  if (ends_with_assistant && conversation.add_generation_prompt && options.prefill_assistant) {
    messages.item(messages.size() - 1)
        .unsupported("assistant prefill (a final assistant message to continue)");
  }
  return conversation;
}

}  // namespace sluice::openai
