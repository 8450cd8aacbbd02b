// The prompt for the assistant's next turn: the chat as its template shows it, then any prefill.
#pragma once

#include <optional>
#include <string>

#include "server/chat/chat_template.h"

namespace sluice {

struct Turn {
  enum class Thinking : uint8_t { not_begun, open, over };

  PromptText prompt{};
  std::string lead{};  // the end of the prompt that is already part of the reply
  Thinking thinking = Thinking::not_begun;
};

// The conversation has been adapted to the template. Unless it `may_think`, thinking that the template opens
// is closed at once. Throws InputError.
Turn open_turn(const ChatTemplate& chat_template, Conversation conversation, bool may_think);

// The prompt from which the model wrote the chat's last reply, if `prompt` does not go on from that and the
// reply's thoughts. The template has then rewritten what the cache holds.
std::optional<PromptText> rewritten_prompt(const ChatTemplate& chat_template, Conversation conversation,
                                           bool may_think, const PromptText& prompt);

}  // namespace sluice
