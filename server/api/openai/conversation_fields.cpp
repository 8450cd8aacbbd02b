#include "server/api/openai/conversation_fields.h"

#include "server/api/schema_fields.h"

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
    for (const char* name : {"thinking", "reasoning", "reasoning_text", "reasoning_content"}) {
      if (field[name].is_string() && !field[name].string().empty()) message.reasoning = field[name].string();
    }
  }
  // A model may have said nothing, and a tool may have returned nothing.
  const bool may_lack_content = *role == ChatRole::assistant || *role == ChatRole::tool;
  if (field["content"] || !may_lack_content) message.content = read_content(field["content"]);
  return message;
}

std::string read_tools(const Field& tools) {
  for (const Field& tool : tools.items()) require_function(tool);
  return tools.size() == 0 ? "" : tools.array_text();
}

Conversation read_conversation(const Field& body) {
  const Field messages = body["messages"];
  if (!messages.is_array()) messages.expected("an array of messages");
  if (messages.size() == 0) messages.reject("must not be empty");

  Conversation conversation;
  for (const Field& message : messages.items()) conversation.messages.push_back(read_message(message));
  conversation.tools = read_tools(body["tools"]);
  if (const Field given = body["chat_template_kwargs"]) conversation.template_variables = given.object_text();
  body["add_generation_prompt"].read(conversation.add_generation_prompt);
  // llama-server's "content" and "reasoning_content" say where the message is continued.
  const Field continued = body["continue_final_message"];
  if (!continued.is_string()) {
    continued.read(conversation.continue_final_message);
  } else if (continued.string() == "content" || continued.string() == "reasoning_content") {
    conversation.continue_final_message = true;
    if (continued.string() != "content") conversation.messages.back().content = std::monostate();
  } else {
    continued.expected("a boolean, content or reasoning_content");
  }
  return conversation;
}

ToolChoice read_tool_choice(const Field& field) {
  using Mode = ToolChoice::Mode;
  if (field.is_object()) {
    require_function(field);
    return {Mode::required, field["function"]["name"].string()};
  }
  const std::string mode = field ? field.string() : "auto";
  if (mode != "none" && mode != "auto" && mode != "required")
    field.expected("none, auto, required or a tool");
  return {mode == "none" ? Mode::none : mode == "auto" ? Mode::automatic : Mode::required};
}

void read_reasoning(const Field& body, Chat& chat) {
  body["reasoning_effort"].read(chat.reasoning_effort);
  for (const char* name : {"thinking_budget_tokens", "reasoning_budget_tokens"}) {
    if (body[name]) chat.thinking_budget = body[name].integer();
  }
  if (const Field format = body["reasoning_format"]) {
    chat.separate_reasoning = separates_reasoning(format.string());
    if (!chat.separate_reasoning) format.expected(kReasoningFormats);
  }
}

}  // namespace

Chat read_chat(const Field& body) {
  Chat chat{.conversation = read_conversation(body), .tool_choice = read_tool_choice(body["tool_choice"])};
  if (const Field parallel = body["parallel_tool_calls"]) chat.parallel_tool_calls = parallel.boolean();
  chat.output_schema = read_output_schema(body);
  read_reasoning(body, chat);
  return chat;
}

}  // namespace sluice::openai
