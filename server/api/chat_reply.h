// Stands between the engine's text and a dialect's ChatWriter: parses each choice, applies the stop strings
// to its content, and gives its calls their ids.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/api/chat.h"
#include "server/chat/reply_parser.h"

namespace sluice {

struct ChatReading {
  ReplySyntax syntax{};  // if it keeps the thinking markers, thoughts are sent as content
  std::string lead{};
  std::vector<std::string> stop{};
  int prompt_tokens = 0;
};

std::unique_ptr<ReplyWriter> make_chat_reader(ChatReading reading, std::unique_ptr<ChatWriter> writer);

}  // namespace sluice
