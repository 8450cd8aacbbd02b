// A chat as every API dialect hands it to the template. All text is valid UTF-8.
// Free-form JSON is held as text, with its keys in the client's order: the model sees that order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sluice {

enum class ChatRole : uint8_t { system, developer, user, assistant, tool };

std::string_view name_of(ChatRole role);
std::optional<ChatRole> chat_role_named(std::string_view name);

using TextParts = std::vector<std::string>;
using MessageContent = std::variant<std::monostate, std::string, TextParts>;  // monostate is null

struct ToolCall {
  std::string id{};  // may be empty
  std::string name{};
  std::string arguments{};  // JSON text, as the model wrote it
};

struct ChatMessage {
  ChatRole role = ChatRole::user;
  MessageContent content{};
  std::string reasoning{};  // here and below, empty means absent
  std::vector<ToolCall> tool_calls{};
  std::string tool_call_id{};  // the call that a tool message answers
  std::string name{};
};

struct Conversation {
  std::vector<ChatMessage> messages{};
  std::string tools{};               // a JSON array of {"type": "function", "function": {...}}, or empty
  std::string template_variables{};  // a JSON object such as {"enable_thinking": false}, or empty
  bool add_generation_prompt = true;
  // The prompt ends within the last message, for the model to go on. Overrides add_generation_prompt.
  bool continue_final_message = false;
};

std::string text_of(const MessageContent& content);  // parts are joined by newlines
bool is_instruction(const ChatMessage& message);     // from the system or the developer
bool has_tools(const Conversation& conversation);

}  // namespace sluice
