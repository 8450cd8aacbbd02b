#include "server/chat/conversation.h"

#include <algorithm>
#include <array>

namespace sluice {
namespace {

constexpr std::array<std::string_view, 5> kRoleNames = {"system", "developer", "user", "assistant", "tool"};

}  // namespace

std::string_view name_of(ChatRole role) { return kRoleNames.at(static_cast<size_t>(role)); }

std::optional<ChatRole> chat_role_named(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found == kRoleNames.end()) return std::nullopt;
  return static_cast<ChatRole>(found - kRoleNames.begin());
}

std::string text_of(const MessageContent& content) {
  if (const auto* whole = std::get_if<std::string>(&content)) return *whole;
  std::string text;
  if (const auto* parts = std::get_if<TextParts>(&content)) {
    for (const std::string& part : *parts) text += (&part == parts->data() ? "" : "\n") + part;
  }
  return text;
}

bool is_instruction(const ChatMessage& message) {
  return message.role == ChatRole::system || message.role == ChatRole::developer;
}

bool has_tools(const Conversation& conversation) { return conversation.tools.find('{') != std::string::npos; }

}  // namespace sluice
