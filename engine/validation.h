// Refuses, with an InputError that names the cause, whatever the rest of the engine could not run.
#pragma once

#include "engine/error.h"
#include "engine/options.h"
#include "engine/request.h"

namespace sluice {

// The prompt leaves no room for an answer.
class ContextOverflow : public InputError {
 public:
  ContextOverflow(int prompt, int context)
      : InputError("the prompt has {} tokens, which leaves no room in the context of {} tokens", prompt,
                   context),
        prompt_tokens(prompt),
        context_tokens(context) {}

  int prompt_tokens;
  int context_tokens;
};

void validate(const EngineOptions& options);
void validate_stops(const std::vector<std::string>& stops);
void validate(const Request& request, int vocabulary_size, int context_tokens);

}  // namespace sluice
