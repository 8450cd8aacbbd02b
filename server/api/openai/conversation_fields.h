// The chat in a chat completion request: messages, tools and what steers the template.
#pragma once

#include "server/api/chat.h"

namespace sluice::openai {

// Throws HttpError 400.
Chat read_chat(const Field& body);

}  // namespace sluice::openai
