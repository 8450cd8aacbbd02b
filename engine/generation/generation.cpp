#include "engine/generation/generation.h"

#include <string>
#include <utility>

#include "engine/sampling/log_softmax.h"

namespace sluice {

Generation::Generation(std::shared_ptr<const Request> request, const Tokenizer& tokenizer, int context_tokens)
    : request_(std::move(request)),
      tokenizer_(&tokenizer),
      context_tokens_(context_tokens),
      sampler_(request_->sampling, tokenizer.end_tokens()),
      stream_(request_->stop) {}

std::optional<Generation::Outcome> Generation::advance(std::span<float> logits,
                                                       std::span<const Token> history) {
  std::optional<LogSoftmax> distribution;
  if (request_->logprobs) distribution.emplace(logits);
  const std::optional<Token> token = sampler_.sample(logits, history);
  if (!token) return std::nullopt;
  held_.push_back(distribution ? logprobs_of(*token, *distribution, request_->logprobs.value_or(0))
                               : Logprobs{.chosen = {.token = *token}});

  const std::optional<FinishReason> reason = reason_to_end(*token, static_cast<int>(history.size()) + 1);
  Outcome outcome{.token = *token, .delta = delta_of(stream_.push(printed(*token), reason.has_value()))};
  if (const std::optional<std::string>& stop = stream_.stop()) {
    outcome.finished = {.reason = FinishReason::stop_string, .stop_string = *stop};
  } else if (reason) {
    outcome.finished = {.reason = *reason};
  }
  return outcome;
}

std::string_view Generation::printed(Token token) const {
  const bool is_control = tokenizer_->is_control(token) || tokenizer_->ends_generation(token);
  return is_control && !request_->print_control_tokens ? "" : tokenizer_->piece(token);
}

Logprobs Generation::logprobs_of(Token token, const LogSoftmax& distribution, int alternatives) const {
  const auto describe = [&](Token id) {
    return TokenLogprob{.token = id, .bytes = std::string(printed(id)), .logprob = distribution.logprob(id)};
  };
  Logprobs logprobs{.chosen = describe(token)};
  for (const Token id : distribution.top(alternatives)) logprobs.top.push_back(describe(id));
  return logprobs;
}

// `length` counts the whole sequence, with this token.
std::optional<FinishReason> Generation::reason_to_end(Token token, int length) const {
  if (tokenizer_->ends_generation(token)) return FinishReason::end_of_generation;
  const int generated = length - static_cast<int>(request_->prompt.size());
  const std::optional<int> limit = request_->max_tokens;
  if (limit && generated >= *limit) return FinishReason::max_tokens;
  if (length >= context_tokens_) return FinishReason::context_full;
  return std::nullopt;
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
