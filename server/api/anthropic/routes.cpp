// Anthropic's Messages API.
#include <fmt/format.h>

#include "server/api/anthropic/writer.h"
#include "server/api/chat_parts.h"
#include "server/api/dialect.h"
#include "server/api/request_fields.h"
#include "server/api/schema_fields.h"

namespace sluice::anthropic {
namespace {

// Nothing for a block that is not text, such as an image or a PDF.
std::optional<std::string> text_of(const Field& block) {
  const std::string& type = block["type"].string();
  if (type == "text") return block["text"].string();
  // A client's search of its own tools. The model is shown them all from the start.
  if (type == "tool_reference") return fmt::format("The tool {} can be called.", block["tool_name"].string());
  if (type != "document" || block["source"]["type"].string() != "text") return std::nullopt;
  std::string text;
  block["title"].read(text);
  append_line(text, block["source"]["data"].string());
  return text;
}

std::string read_result(const Field& block) {
  const Field content = block["content"];
  std::string text;
  if (content.is_array()) {
    for (const Field& part : content.items()) {
      append_line(text, text_of(part).value_or(placeholder_for(part["type"].string())));
    }
  } else {
    content.read(text);
  }
  return block["is_error"] && block["is_error"].boolean() ? "Error: " + text : text;
}

void read_block(const Field& block, ChatRole role, Transcript& transcript) {
  const std::string& type = block["type"].string();
  const auto require_role = [&](ChatRole owner) {
    if (role != owner)
      block.reject(fmt::format("is a {} block, which needs the role {}", type, name_of(owner)));
  };
  if (const std::optional<std::string> text = text_of(block)) {
    transcript.add_text(role, *text);
  } else if (type == "thinking") {
    require_role(ChatRole::assistant);
    transcript.add_reasoning(block["thinking"].string());
  } else if (type == "tool_use") {
    require_role(ChatRole::assistant);
    transcript.add_call({block["id"].string(), read_name(block["name"]), block["input"].object_text()});
  } else if (type == "tool_result") {
    require_role(ChatRole::user);
    transcript.add_result(block["tool_use_id"].string(), read_result(block));
  } else if (type != "redacted_thinking") {
    block.unsupported(fmt::format("content of type '{:.40}'", type));
  }
}

// Claude Code puts a line for Anthropic's accounts first. It changes with each request, and would leave
// nothing that follows it cached.
void add_system_text(std::string_view text, Transcript& transcript) {
  if (text.starts_with("x-anthropic-billing-header:")) {
    const size_t end = text.find('\n');
    text = end == std::string_view::npos ? "" : text.substr(end + 1);
  }
  if (!text.empty()) transcript.add_text(ChatRole::system, text);
}

std::vector<ChatMessage> read_messages(const Field& body) {
  Transcript transcript;
  if (const Field system = body["system"]; system.is_string()) {
    add_system_text(system.string(), transcript);
  } else {
    for (const Field& block : system.items()) add_system_text(block["text"].string(), transcript);
  }
  const Field messages = body["messages"];
  if (!messages.is_array()) messages.expected("an array of messages");
  for (const Field& message : messages.items()) {
    const std::optional<ChatRole> role = chat_role_named(message["role"].string());
    if (!role || role == ChatRole::tool) message["role"].expected("user, assistant or system");
    const Field content = message["content"];
    if (content.is_string()) {
      transcript.add_text(*role, content.string());
    } else {
      if (!content.is_array()) content.expected("a string or an array of blocks");
      for (const Field& block : content.items()) read_block(block, *role, transcript);
    }
  }
  std::vector<ChatMessage> read = transcript.take();
  if (messages.size() == 0 || read.empty()) messages.reject("must not be empty");
  return read;
}

// Anthropic's own tools come with a type and no schema.
ToolList read_tools(const Field& tools) {
  ToolList list;
  for (const Field& tool : tools.items()) {
    if (tool["type"] && tool["type"].string() != "custom") {
      list.skip(tool["type"]);
      continue;
    }
    std::string description;
    tool["description"].read(description);
    list.add(read_name(tool["name"]), description, read_object(tool["input_schema"]));
  }
  return list;
}

ToolChoice read_tool_choice(const Field& choice) {
  const std::string type = choice ? choice["type"].string() : "auto";
  if (type == "auto") return {ToolChoice::Mode::automatic};
  if (type == "none") return {ToolChoice::Mode::none};
  if (type == "any") return {ToolChoice::Mode::required};
  if (type == "tool") return {ToolChoice::Mode::required, read_name(choice["name"])};
  choice["type"].expected("auto, none, any or tool");
}

// Off unless it is asked for: clients take the first block for the answer.
void read_thinking(const Field& thinking, Chat& chat) {
  const std::string type = thinking ? thinking["type"].string() : "disabled";
  chat.thinking = type == "enabled" || type == "adaptive";
  if (!*chat.thinking && type != "disabled" && type != "between_tools") {
    thinking["type"].expected("enabled, adaptive, between_tools or disabled");
  }
  if (const Field budget = thinking["budget_tokens"]) chat.thinking_budget = budget.integer();
}

Chat read_chat(const Field& body, const ToolList& tools) {
  Chat chat{.conversation = {.messages = read_messages(body),
                             .tools = tools.json(),
                             .template_variables = read_object(body["chat_template_kwargs"])},
            .tool_choice = read_tool_choice(body["tool_choice"])};
  if (const Field single = body["tool_choice"]["disable_parallel_tool_use"]) {
    chat.parallel_tool_calls = !single.boolean();
  }
  const Field format = body["output_config"]["format"];
  chat.output_schema = read_response_format(format ? format : body["output_format"]);
  if (chat.output_schema) chat.output_schema->strict = true;  // Anthropic promises a valid reply, or a 400
  read_thinking(body["thinking"], chat);
  body["output_config"]["effort"].read(chat.reasoning_effort);
  return chat;
}

HttpResponse messages(const Call& call) {
  const Field body = call.body();
  const ToolList tools = read_tools(body["tools"]);
  ChatOrder order{.order = read_order(body, call.model), .chat = read_chat(body, tools)};
  Request& request = order.order.request;
  for (const Field& stop : body["stop_sequences"].items()) request.stop.push_back(stop.string());
  order.order.prompt_only = request.max_tokens == 0;  // warms the cache
  order.order.prompt_field = "messages";
  order.writer = make_writer(body, call.model, request);
  return tools.report_skipped(generate_chat(call, std::move(order)));
}

HttpResponse count_tokens(const Call& call) {
  const Field body = call.body();
  const size_t count = chat_prompt_tokens(call.model, read_chat(body, read_tools(body["tools"]))).size();
  return {.body = fmt::format(R"({{"input_tokens":{}}})", count)};
}

}  // namespace
}  // namespace sluice::anthropic

const sluice::Dialect& sluice::anthropic_dialect() {
  using namespace anthropic;
  static const Dialect kDialect = {
      .routes = {{"POST", "/v1/messages", messages}, {"POST", "/v1/messages/count_tokens", count_tokens}},
      .error_body = error_body,
  };
  return kDialect;
}
