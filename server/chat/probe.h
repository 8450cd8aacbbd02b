// Learns what a template needs and what it can do by rendering small conversations and looking for their
// words in the result. No model is known by name.
#pragma once

#include "server/chat/traits.h"
#include "server/chat/variables.h"
#include "server/jinja/template.h"

namespace sluice {

struct ProbeResult {
  TemplateHabits habits;
  TemplateTraits traits;
};

// A template that fails on every sample has no capabilities, and the usual habits.
ProbeResult probe(const jinja::Template& parsed, std::string_view source,
                  const SpecialTokens& special_tokens);

}  // namespace sluice
