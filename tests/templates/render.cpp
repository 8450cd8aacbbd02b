// Renders templates for the Python tests, which compare with Jinja and transformers. One JSON object a line:
//   {"source", "variables"}                       the language alone
//   {"source", "special_tokens", "conversation"}  a chat, with messages as OpenAI's API has them
// Each gets one line: {"text", "untrusted", "capabilities", "cpu_ms"}, or {"error"}.
#include "server/chat/chat_template.h"
#include "server/jinja/json.h"
#include "server/jinja/template.h"
#include "tests/support/json_lines.h"

namespace sluice {
namespace {

ChatMessage read_message(const Json& json) {
  ChatMessage message{.role = chat_role_named(json.at("role").get<std::string>()).value(),
                      .reasoning = json.value("reasoning_content", ""),
                      .tool_call_id = json.value("tool_call_id", ""),
                      .name = json.value("name", "")};
  const Json& content = json.at("content");
  if (content.is_string()) message.content = content.get<std::string>();
  if (content.is_array()) {
    auto& parts = message.content.emplace<TextParts>();
    for (const Json& part : content) parts.push_back(part.at("text"));
  }
  for (const Json& call : json.value("tool_calls", Json::array())) {
    message.tool_calls.push_back(
        {call.at("id"), call.at("function").at("name"), call.at("function").at("arguments")});
  }
  return message;
}

Conversation read_conversation(const Json& json) {
  Conversation conversation{.tools = json.value("tools", Json::array()).dump(),
                            .template_variables = json.value("variables", Json::object()).dump(),
                            .add_generation_prompt = json.value("add_generation_prompt", true)};
  for (const Json& message : json.at("messages")) conversation.messages.push_back(read_message(message));
  return conversation;
}

template <typename Render>
Json describe(Render render) {
  const std::clock_t start = std::clock();
  const PromptText prompt = render();
  Json reply = {{"cpu_ms", cpu_ms_since(start)}};
  reply["text"] = prompt.text;
  Json& untrusted = reply["untrusted"] = Json::array();
  for (const auto& [begin, end] : prompt.untrusted) untrusted.push_back({begin, end});
  return reply;
}

Json answer(const Json& request) {
  const std::string source = request.at("source");
  if (!request.contains("conversation")) {
    const jinja::Template parsed(source);
    return describe([&] { return parsed.render(jinja::parse_json(request.at("variables").dump()).dict()); });
  }
  const ChatTemplate chat({.text = source, .special_tokens = request.at("special_tokens")});
  const Conversation conversation = read_conversation(request.at("conversation"));
  Json reply = describe([&] { return chat.render(conversation); });
  reply["capabilities"] = chat.capabilities().by_name();
  return reply;
}

}  // namespace
}  // namespace sluice

int main() { sluice::answer_lines(sluice::answer); }
