#include "engine/generation/generation.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "engine/sampling/log_softmax.h"

namespace sluice {

Generation::Generation(std::shared_ptr<const Request> request, const Tokenizer& tokenizer, int context_tokens,
                       MatcherFactory* matchers)
    : request_(std::move(request)),
      tokenizer_(&tokenizer),
      context_tokens_(context_tokens),
      sampler_(request_->sampling, tokenizer),
      matchers_(matchers),
      stream_(request_->stop, request_->least_indent) {}

std::optional<Generation::Outcome> Generation::advance(std::span<float> logits,
                                                       std::span<const Token> history, double seconds) {
  std::optional<LogSoftmax> distribution;
  const bool after_sampling = request_->logprobs && request_->logprobs_after_sampling;
  if (request_->logprobs && !after_sampling) distribution.emplace(logits);
  if (thinking_) thinking_->steer(logits);
  const std::optional<Token> token = sample(logits, history);
  if (!token) return std::nullopt;
  sampler_.accept(*token);
  if (thinking_) thinking_->accept(printed(*token));
  if (after_sampling) {
    sampler_.write_survivors(logits);
    distribution.emplace(logits);
  }
  held_.push_back(distribution ? logprobs_of(*token, *distribution, after_sampling)
                               : Logprobs{.chosen = {.token = *token}});

  const int length = static_cast<int>(history.size()) + 1;
  const std::optional<FinishReason> reason = reason_to_end(*token, length, seconds);
  Outcome outcome{.token = *token, .delta = delta_of(stream_.push(printed(*token), reason.has_value()))};
  if (const std::optional<std::string>& stop = stream_.stop()) {
    outcome.finished = {.reason = FinishReason::stop_string, .stop_string = *stop};
  } else if (stream_.dedented()) {
    outcome.finished = {.reason = FinishReason::line_limit};
  } else if (reason) {
    outcome.finished = {.reason = *reason};
  } else if (length >= context_tokens_) {
    outcome.shifted = shift(history, *token);
  }
  if (outcome.finished) outcome.finished->forgotten = forgotten_;
  return outcome;
}

Logprobs Generation::score(std::span<const float> logits, Token token) const {
  Logprobs logprobs = logprobs_of(token, LogSoftmax(logits), false);
  // In a prompt, control tokens are spelled out.
  logprobs.chosen.bytes = tokenizer_->piece(token);
  for (TokenLogprob& alternative : logprobs.top) alternative.bytes = tokenizer_->piece(alternative.token);
  return logprobs;
}

std::optional<Token> Generation::sample(std::span<float> logits, std::span<const Token> history) {
  if (!request_->constraint.grammar) return sampler_.sample(logits, history);
  if (!matcher_) matcher_ = matchers_->make(request_->constraint, request_->preserved_tokens);
  matcher_->allowed().apply(logits);
  const std::optional<Token> token = sampler_.sample(logits, history);
  if (token) matcher_->accept(*token);
  // A grammar that has nothing more to allow outranks `ignore_eos`.
  return !token && request_->sampling.ignore_eos && matcher_->is_complete() ? tokenizer_->eos() : token;
}

std::string_view Generation::printed(Token token) const {
  const bool is_control = tokenizer_->is_control(token) || tokenizer_->ends_generation(token);
  const bool is_hidden = is_control && !request_->print_control_tokens &&
                         std::ranges::count(request_->preserved_tokens, token) == 0;
  return is_hidden ? "" : tokenizer_->piece(token);
}

Logprobs Generation::logprobs_of(Token token, const LogSoftmax& distribution, bool after_sampling) const {
  const auto describe = [&](Token id) {
    return TokenLogprob{.token = id, .bytes = std::string(printed(id)), .logprob = distribution.logprob(id)};
  };
  Logprobs logprobs{.chosen = describe(token), .after_sampling = after_sampling};
  for (const Token id : distribution.top(request_->logprobs.value_or(0))) {
    if (after_sampling && distribution.logprob(id) == std::numeric_limits<float>::lowest()) break;
    logprobs.top.push_back(describe(id));
  }
  return logprobs;
}

// `length` counts the whole sequence, with this token.
std::optional<FinishReason> Generation::reason_to_end(Token token, int length, double seconds) const {
  if (tokenizer_->ends_generation(token)) return FinishReason::end_of_generation;
  const int generated = length + forgotten_ - static_cast<int>(request_->prompt.size());
  const std::optional<int> limit = request_->max_tokens;
  if (limit && generated >= *limit) return FinishReason::max_tokens;
  if (length >= context_tokens_ && !request_->shift.enabled) return FinishReason::context_full;
  const bool overdue = request_->line_seconds > 0 && seconds > request_->line_seconds;
  if (overdue && printed(token).find('\n') != std::string_view::npos) return FinishReason::line_limit;
  return std::nullopt;
}

std::vector<Token> Generation::shift(std::span<const Token> history, Token token) {
  constexpr int kLeastRoom = 4;
  const ContextShift& asked = request_->shift;
  const int bos = history.front() == tokenizer_->opening() ? 1 : 0;
  const int64_t wanted = asked.keep < 0 ? std::ssize(request_->prompt) : int64_t{asked.keep} + bos;
  const int keep = static_cast<int>(std::min<int64_t>(wanted, std::max(0, context_tokens_ - kLeastRoom)));
  const int rest = context_tokens_ - keep;
  const int discard = asked.discard > 0 ? std::min(asked.discard, rest - 1) : rest / 2;
  forgotten_ += discard;
  sampler_.forget(discard);

  std::vector<Token> tokens(history.begin(), history.end());
  tokens.erase(tokens.begin() + keep, tokens.begin() + keep + discard);
  tokens.push_back(token);
  return tokens;
}

Delta Generation::delta_of(TextStream::Release release) {
  Delta delta{.text = std::move(release.text)};
  for (int i = 0; i < release.tokens; ++i) {
    delta.tokens.push_back(held_.front().chosen.token);
    if (request_->logprobs) delta.logprobs.push_back(std::move(held_.front()));
    held_.pop_front();
  }
  return delta;
}

}  // namespace sluice
