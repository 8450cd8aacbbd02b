#include "server/api/grammar_fields.h"

#include <algorithm>
#include <optional>

#include "engine/error.h"
#include "engine/grammar/gbnf.h"
#include "engine/grammar/trigger_pattern.h"
#include "server/api/request_fields.h"

namespace sluice {
namespace {

constexpr size_t kMostTriggers = 64;
constexpr size_t kLongestTrigger = 1024;  // bytes
constexpr size_t kMostPreservedTokens = 1024;

enum class TriggerType : uint8_t { token, word, pattern, whole_pattern };  // numbered as on the wire

// Returns `read()`, with any InputError laid at the field's door.
template <typename Read>
auto validating(const Field& field, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    field.reject(fmt::format("is not valid: {}", error.what()));
  }
}

std::optional<Token> control_token(const std::string& spelling, const Tokenizer& tokenizer) {
  const std::vector<Token> tokens = tokenizer.encode(spelling);
  return tokens.size() == 1 && tokenizer.is_control(tokens[0]) ? std::optional(tokens[0]) : std::nullopt;
}

// A control token that is a trigger is preserved, since the grammar is to match it.
void read_trigger(const Field& trigger, const Tokenizer& tokenizer, Request& request) {
  Constraint& constraint = request.constraint;
  const auto type = static_cast<TriggerType>(trigger["type"].integer_within(0, 3));
  if (type == TriggerType::token) {
    constraint.trigger_tokens.push_back(read_token(trigger["token"], tokenizer));
    request.preserved_tokens.push_back(constraint.trigger_tokens.back());
    return;
  }
  const Field value = trigger["value"];
  const std::string& text = value.string();
  if (text.empty() || text.size() > kLongestTrigger) {
    value.reject(fmt::format("must have from 1 to {} bytes", kLongestTrigger));
  }
  if (type == TriggerType::word) {
    constraint.trigger_words.push_back(text);
    if (const std::optional<Token> token = control_token(text, tokenizer))
      request.preserved_tokens.push_back(*token);
  } else {
    constraint.trigger_patterns.push_back(validating(value, [&] {
      return std::make_shared<const TriggerPattern>(text, type == TriggerType::whole_pattern);
    }));
  }
}

Field limited(Field list, size_t most) {
  if (list.size() > most) list.reject(fmt::format("must have at most {} items", most));
  return list;
}

}  // namespace

void read_grammar_fields(const Field& body, const Tokenizer& tokenizer, Request& request) {
  if (const Field grammar = body["grammar"]) {
    const std::string& text = grammar.string();
    request.constraint.grammar =
        text.empty() ? nullptr : validating(grammar, [&] { return compile_gbnf(text, &tokenizer); });
  }
  for (const Field& spelling : limited(body["preserved_tokens"], kMostPreservedTokens).items()) {
    if (const std::optional<Token> token = control_token(spelling.string(), tokenizer)) {
      request.preserved_tokens.push_back(*token);
    }
  }

  bool lazy = false;
  body["grammar_lazy"].read(lazy);
  if (!lazy) return;
  const Field triggers = limited(body["grammar_triggers"], kMostTriggers);
  if (triggers.size() == 0) triggers.reject("must not be empty when grammar_lazy is set");
  for (const Field& trigger : triggers.items()) read_trigger(trigger, tokenizer, request);
}

}  // namespace sluice
