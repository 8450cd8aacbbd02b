// Spells a reply as a response, or as the numbered events that build one. One item is open at a time, and
// is done before the next is added.
#pragma once

#include <memory>

#include "server/api/responses/tools.h"

namespace sluice::responses {

// Throws HttpError 400 for a bad field among those that a response repeats.
std::unique_ptr<ChatWriter> make_writer(const Field& body, const ServedModel& model, const Request& request,
                                        std::shared_ptr<const Tools> tools);

}  // namespace sluice::responses
