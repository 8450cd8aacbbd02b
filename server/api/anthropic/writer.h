// Spells a reply as a message, or as the events that build one. One block is open at a time, and is
// stopped before the next starts.
#pragma once

#include <memory>

#include "server/api/chat.h"

namespace sluice::anthropic {

std::unique_ptr<ChatWriter> make_writer(const Field& body, const ServedModel& model, const Request& request);

Json error_body(const HttpError& error);

}  // namespace sluice::anthropic
