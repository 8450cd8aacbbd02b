// Rewrites a chat into one that its template can show in full, so that nothing is refused, dropped or moved.
//
// A message is rewritten the same way however the chat goes on, so the prompt's earlier part stays cached.
#pragma once

#include "server/chat/conversation.h"
#include "server/chat/traits.h"

namespace sluice {

// Throws InputError if the tools are not JSON.
void adapt_to_template(Conversation& conversation, const TemplateTraits& traits);

}  // namespace sluice
