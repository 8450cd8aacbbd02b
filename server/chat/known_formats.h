// The parts of reply formats that no rendering shows, because their templates describe them only in words,
// or write old turns otherwise than the model writes new ones.
#pragma once

#include <string_view>

#include "server/chat/reply_format.h"

namespace sluice {

// Fills in or corrects what probing found, going by telltale texts in the template's source.
void apply_known_formats(std::string_view source, ReplyFormat& format);

// For a model that has no format of its own. It is the most widely used one, so many have met it.
CallFormat generic_call_format();

}  // namespace sluice
