// What probing finds out about a template, for those who prepare its chats and read its model's replies.
#pragma once

#include "server/chat/chat_template.h"
#include "server/chat/reply_format.h"

namespace sluice {

struct TemplateTraits {
  ChatCapabilities capabilities{};
  ReplyFormat format{};

  bool has_own_calls = false;       // if not, format.calls is the generic format
  bool keeps_late_system = false;   // shows a system message within a chat, at its own place
  bool needs_short_ids = false;     // refuses a call whose id is not kCallIdSize long
  bool needs_one_preamble = false;  // refuses both content and reasoning before a call
};

}  // namespace sluice
