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

}  // namespace sluice
