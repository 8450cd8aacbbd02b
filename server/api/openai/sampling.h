// Where OpenAI's sampling fields mean something other than llama-server's fields of the same name.
#pragma once

#include "server/api/field.h"
#include "server/served_model.h"

namespace sluice::openai {

// Corrects what read_order read. Throws HttpError 400 for a value outside OpenAI's range.
void follow_openai_sampling(const Field& body, const ServedModel& model, SamplingParameters& sampling);

}  // namespace sluice::openai
