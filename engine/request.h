// What a client asks of the engine, and the events that answer it. No wire format appears here.
//
// A request is answered by any number of Deltas and then by one Finished or one Failed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backends/adapter_scale.h"
#include "engine/grammar/constraint.h"
#include "engine/sampling/parameters.h"
#include "engine/token.h"

namespace sluice {

// Lets an answer outgrow the context: when that is full, tokens are forgotten and those after them
// recomputed.
struct ContextShift {
  bool enabled = false;
  int keep = 0;     // how many of the first tokens stay, besides BOS; negative for the whole prompt
  int discard = 0;  // how many of the next go; 0 for half of the rest
};

// Ends a reply's thinking by force. Texts are as the tokens print.
struct ThinkingBudget {
  int tokens = 0;         // between the markers
  std::string opening{};  // counts only at the start of the reply; empty if the prompt has opened it
  std::string closing{};
  std::vector<Token> closing_tokens{};  // what is forced
};

struct Request {
  std::vector<Token> prompt{};
  SamplingParameters sampling{};
  std::optional<int> max_tokens{};  // absent: until the context is full; below 1 counts as 1
  std::vector<std::string> stop{};  // the text ends just before the first of these; empty ones never match
  std::optional<int> logprobs{};    // if set, each token comes with this many alternatives (0 or more)
  bool logprobs_after_sampling = false;  // take them from what the samplers leave, not from the raw logits
  bool score_prompt = false;             // the prompt's tokens come with `logprobs` too; it is all computed
  bool print_control_tokens = false;
  bool report_progress = false;  // a Delta follows each step on the prompt
  int least_indent = 0;          // the text ends at a later line that starts with fewer spaces and tabs
  double line_seconds = 0;  // if above 0, it ends at the first line break this long after the first token
  ContextShift shift{};
  std::vector<Token> preserved_tokens{};  // control tokens that count as text, to print and to a grammar
  Constraint constraint{};
  std::vector<AdapterScale> adapters{};
  std::optional<ThinkingBudget> thinking_budget{};

  bool cache_prompt = true;    // false computes the whole prompt, whatever the cache holds
  std::string cache_domain{};  // requests share cached prefixes only within a domain, such as an API key
  std::optional<int> slot{};   // wait for this slot, modulo their count; not negative
};

struct TokenLogprob {
  Token token = 0;
  std::string bytes{};  // as the token prints; may be empty, or part of a character
  float logprob = 0;    // the lowest float stands for log 0
};

struct Logprobs {
  TokenLogprob chosen{};
  std::vector<TokenLogprob> top{};  // likeliest first
  bool after_sampling = false;
};

// Counts are of tokens.
struct Usage {
  int prompt = 0;
  int cached = 0;                 // the part of the prompt that this request did not compute
  int generated = 0;              // every token sampled, an ending one too
  double prompt_seconds = 0;      // from the start of work to the first token
  double generation_seconds = 0;  // from the first token to the latest
};

// More of the answer. A token is reported once, with the last of its text. Those that print nothing,
// such as the one that ends generation, are reported too; those wholly inside a stop string are not.
struct Delta {
  std::string text{};  // valid UTF-8; may be empty
  std::vector<Token> tokens{};
  std::vector<Logprobs> logprobs{};  // one for each of `tokens`, if asked for
  Usage usage{};                     // so far

  // A Delta about the prompt has `prompt_reached`, and no text or tokens. They all come first.
  std::optional<int> prompt_reached{};      // how many of its tokens are done, cached ones too
  std::vector<Logprobs> prompt_logprobs{};  // of its next tokens, if it is scored; its first has none
};

// `line_limit` is Request::least_indent or Request::line_seconds.
enum class FinishReason : uint8_t { end_of_generation, stop_string, max_tokens, context_full, line_limit };

struct Finished {
  FinishReason reason = FinishReason::end_of_generation;
  std::string stop_string{};  // the one that matched
  Usage usage{};
  int slot = 0;
  int forgotten = 0;  // tokens that context shifts dropped
};

// The model failed, or the request was cancelled, or the engine shut down.
struct Failed {
  std::string message;
  bool bad_input = false;  // the request asked for what cannot be done, so a retry would fail too
};

using Event = std::variant<Delta, Finished, Failed>;

}  // namespace sluice
