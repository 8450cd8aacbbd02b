// What a client asks of the engine, and the events that answer it. No wire format appears here.
//
// A request is answered by any number of Deltas and then by one Finished or one Failed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/grammar/constraint.h"
#include "engine/token.h"

namespace sluice {

struct LogitBias {
  Token token = 0;
  float bias = 0;  // minus infinity bans the token
};

// In the order in which they apply. Any value is safe, save those that Engine::submit refuses.
struct SamplingParameters {
  std::vector<LogitBias> logit_bias{};
  bool ignore_eos = false;  // bans every token that ends generation

  int repeat_last_n = 64;    // how many of the last tokens, the prompt's too, are penalised; not negative
  float repeat_penalty = 1;  // above 0
  float frequency_penalty = 0;
  float presence_penalty = 0;

  int top_k = 40;            // 0 or less keeps all
  float top_p = 0.95F;       // 1 or more keeps all
  float min_p = 0.05F;       // 0 or less keeps all
  int min_keep = 0;          // top_p and min_p leave at least this many
  float temperature = 0.8F;  // 0 or less takes the likeliest

  std::optional<uint64_t> seed{};  // random when absent
  int choice = 0;                  // tells apart several answers to one prompt with one seed
};

struct Request {
  std::vector<Token> prompt{};
  SamplingParameters sampling{};
  std::optional<int> max_tokens{};  // absent: until the context is full; below 1 counts as 1
  std::vector<std::string> stop{};  // the text ends just before the first of these; empty ones never match
  std::optional<int> logprobs{};    // if set, each token comes with this many alternatives (0 or more)
  bool print_control_tokens = false;
  std::vector<Token> preserved_tokens{};  // control tokens that count as text, to print and to a grammar
  Constraint constraint{};

  bool cache_prompt = true;    // false computes the whole prompt, whatever the cache holds
  std::string cache_domain{};  // requests share cached prefixes only within a domain, such as an API key
  std::optional<int> slot{};   // wait for this slot, modulo their count; not negative
};

struct TokenLogprob {
  Token token = 0;
  std::string bytes{};  // as the token prints; may be empty, or part of a character
  float logprob = 0;    // from the raw logits; the lowest float stands for log 0
};

struct Logprobs {
  TokenLogprob chosen{};
  std::vector<TokenLogprob> top{};  // likeliest first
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
};

enum class FinishReason : uint8_t { end_of_generation, stop_string, max_tokens, context_full };

struct Finished {
  FinishReason reason = FinishReason::end_of_generation;
  std::string stop_string{};  // the one that matched
  Usage usage{};
  int slot = 0;
};

// The model failed, or the request was cancelled, or the engine shut down.
struct Failed {
  std::string message;
};

using Event = std::variant<Delta, Finished, Failed>;

}  // namespace sluice
