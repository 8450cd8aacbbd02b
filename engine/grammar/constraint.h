// What a reply is held to, as plain data.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/token.h"

namespace sluice {

class Grammar;
class TriggerPattern;

// The reply can end only where the grammar is complete. If there are triggers, it is free until the first of
// them occurs, and the grammar must match from where that one starts.
struct Constraint {
  std::shared_ptr<const Grammar> grammar{};  // null: the reply is free
  std::string prefill{};                     // the reply's start, which is in the prompt; it is matched first

  std::vector<std::string> trigger_words{};
  std::vector<Token> trigger_tokens{};
  std::vector<std::shared_ptr<const TriggerPattern>> trigger_patterns{};
};

}  // namespace sluice
