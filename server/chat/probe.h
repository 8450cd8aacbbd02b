// Learns what a template needs and what it can do by rendering small conversations and looking for their
// words in the result. No model is known by name.
#pragma once

#include "server/chat/chat_template.h"
#include "server/chat/variables.h"
#include "server/jinja/template.h"

namespace sluice {

struct ProbeResult {
  TemplateHabits habits;
  ChatCapabilities capabilities;
};

// A template that fails on every sample has no capabilities, and the usual habits.
ProbeResult probe(const jinja::Template& parsed, const SpecialTokens& special_tokens);

}  // namespace sluice
