// The parts of a reply that llama-server's and OpenAI's routes have in common.
#pragma once

#include <span>
#include <string_view>

#include "engine/request.h"
#include "server/api/call.h"
#include "server/api/json.h"
#include "server/http/error.h"

namespace sluice {

std::string random_id(std::string_view prefix);

// The request's `model`, which a reply repeats, or else the served one's name. Throws HttpError 400.
std::string read_model_name(const Field& body, const ServedModel& model);

Json timings_json(const Usage& usage);
// Of a delta that has `prompt_reached`.
Json progress_json(const Delta& delta);

// [{id, token, bytes, logprob, top_logprobs: [{id, token, bytes, logprob}]}]
// After sampling they are probabilities, named `prob` and `top_probs`.
Json logprobs_json(std::span<const Logprobs> logprobs);

// A token's bytes as an array of numbers, which can hold part of a character as a string cannot.
Json bytes_json(std::string_view bytes);
bool is_whole_text(std::string_view bytes);

// The `error` object's message and type, and the numbers of a context overflow.
Json error_json(const HttpError& error);

}  // namespace sluice
