// The chat in a chat completion request: messages, tools and what steers the template.
#pragma once

#include "server/api/field.h"
#include "server/served_model.h"

namespace sluice::openai {

// Throws HttpError 400.
Conversation read_conversation(const Field& body, const ServingOptions& options);

}  // namespace sluice::openai
