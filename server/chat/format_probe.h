// Reads a model's reply format out of its template: what the template puts around the words of a sample
// turn is what the model was trained to write.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "server/chat/conversation.h"
#include "server/chat/reply_format.h"

namespace sluice {

// Gives nothing if the template fails.
using RenderSample = std::function<std::string(const Conversation&)>;

// The calls have no openings if the template does not show how they are written.
ReplyFormat probe_reply_format(const RenderSample& render);

}  // namespace sluice
