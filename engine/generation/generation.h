// One request's answer as it grows: logits go in, and a token and events come out. It decides when the
// answer ends, and knows nothing of pages, batches or threads.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "engine/generation/text_stream.h"
#include "engine/generation/thinking_limit.h"
#include "engine/grammar/matcher.h"
#include "engine/request.h"
#include "engine/sampling/sampler.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {

class LogSoftmax;

class Generation {
 public:
  // The events' usage and slot are left for the caller to fill in.
  struct Outcome {
    Token token = 0;
    Delta delta{};  // has no text and no tokens while they are held back
    std::optional<Finished> finished{};
    // Set when the context is full and shifts: the sequence to go on from, which ends with `token`.
    std::optional<std::vector<Token>> shifted{};
  };

  // The request has been validated. The sequence ends at `context_tokens`, if not before. `matchers` is
  // needed if the request has a constraint.
  Generation(std::shared_ptr<const Request> request, const Tokenizer& tokenizer, int context_tokens,
             MatcherFactory* matchers = nullptr);

  // Samples the token that follows `history`, overwriting `logits`. Nothing if no token is possible.
  // `seconds` have passed since the first token. Throws InputError if the constraint cannot be followed.
  std::optional<Outcome> advance(std::span<float> logits, std::span<const Token> history, double seconds = 0);

  // The logprobs of a token of the prompt, from the logits of the one before.
  Logprobs score(std::span<const float> logits, Token token) const;

  const std::shared_ptr<const Request>& request() const { return request_; }

 private:
  std::optional<Token> sample(std::span<float> logits, std::span<const Token> history);
  std::string_view printed(Token token) const;
  Logprobs logprobs_of(Token token, const LogSoftmax& distribution, bool after_sampling) const;
  std::optional<FinishReason> reason_to_end(Token token, int length, double seconds) const;
  std::vector<Token> shift(std::span<const Token> history, Token token);
  Delta delta_of(TextStream::Release release);

  std::shared_ptr<const Request> request_;
  const Tokenizer* tokenizer_;
  int context_tokens_;
  int forgotten_ = 0;
  Sampler sampler_;
  MatcherFactory* matchers_;
  std::optional<Matcher> matcher_;  // made for the first token, so that a waiting request holds no memory
  TextStream stream_;
  std::optional<ThinkingLimit> thinking_{request_->thinking_budget};
  std::deque<Logprobs> held_;  // of the tokens that the stream holds back; only ids, unless asked for
};

}  // namespace sluice
