// OpenAI's API, as its specification has it, with llama-server's extra fields and `timings`.
#pragma once

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice::openai {

HttpResponse chat_completions(const Call& call);
HttpResponse completions(const Call& call);

Json error_body(const HttpError& error);

}  // namespace sluice::openai
