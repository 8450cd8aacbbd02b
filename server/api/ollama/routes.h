// Ollama's API, for the one model that is served. Durations are in nanoseconds, and times in RFC 3339.
#pragma once

#include <chrono>
#include <string>

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice::ollama {

HttpResponse chat(const Call& call);
HttpResponse generate(const Call& call);

// The name that a reply repeats. Throws HttpError 404 if the request names another model.
std::string requested_model(const Field& body, const ServedModel& model);

std::string time_text(std::chrono::system_clock::time_point time);
inline int64_t nanoseconds(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

Json error_body(const HttpError& error);

}  // namespace sluice::ollama
