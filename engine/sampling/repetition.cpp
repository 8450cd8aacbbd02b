#include "engine/sampling/repetition.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

constexpr double kLargestPenalty = 1e30;  // finite, so that a penalty never bans

std::span<const Token> window_of(std::span<const Token> history, int size) {
  return history.last(std::min<size_t>(size, history.size()));
}

std::unordered_map<Token, int> count_last(std::span<const Token> history, int size) {
  std::unordered_map<Token, int> counts;
  for (const Token token : window_of(history, size)) ++counts[token];
  return counts;
}

// Where the last breaker in a text ends, or 0.
size_t end_of_last_breaker(std::string_view text, const DryParameters& dry) {
  size_t end = 0;
  for (const std::string& breaker : dry.breakers) {
    const size_t found = text.rfind(breaker);
    if (!breaker.empty() && found != std::string_view::npos) end = std::max(end, found + breaker.size());
  }
  return end;
}

int tokens_since_breaker(std::span<const Token> window, const DryParameters& dry,
                         const Tokenizer& tokenizer) {
  std::string text;
  std::vector<size_t> starts;
  for (const Token token : window) {
    starts.push_back(text.size());
    text += tokenizer.piece(token);
  }
  return static_cast<int>(starts.end() - std::ranges::lower_bound(starts, end_of_last_breaker(text, dry)));
}

// The Z algorithm: for each place but the first, how long a start of `tokens` is repeated there.
std::vector<int> repeat_lengths(std::span<const Token> tokens) {
  const int size = static_cast<int>(tokens.size());
  std::vector<int> lengths(size);
  int begin = 0;  // of the repeat that reaches furthest
  int end = 0;
  for (int i = 1; i < size; ++i) {
    int length = i < end ? std::min(lengths[i - begin], end - i) : 0;
    while (i + length < size && tokens[length] == tokens[i + length]) ++length;
    lengths[i] = length;
    if (i + length > end) {
      begin = i;
      end = i + length;
    }
  }
  return lengths;
}

}  // namespace

void apply_penalties(std::span<float> logits, std::span<const Token> history, int reply_tokens,
                     const SamplingParameters& parameters) {
  for (const auto& [token, count] : count_last(history, parameters.repeat_last_n)) {
    float& logit = logits[token];
    logit = logit > 0 ? logit / parameters.repeat_penalty : logit * parameters.repeat_penalty;
  }
  if (parameters.frequency_penalty == 0 && parameters.presence_penalty == 0) return;
  const int window = parameters.count_whole_reply ? reply_tokens : parameters.repeat_last_n;
  for (const auto& [token, count] : count_last(history, window)) {
    logits[token] -= static_cast<float>(count) * parameters.frequency_penalty + parameters.presence_penalty;
  }
}

void apply_dry(std::span<float> logits, std::span<const Token> history, const DryParameters& dry,
               const Tokenizer& tokenizer) {
  const std::span<const Token> window = window_of(history, dry.last_n);
  const int unbroken = tokens_since_breaker(window, dry, tokenizer);
  const std::vector<Token> backwards(window.rbegin(), window.rend());
  const std::vector<int> lengths = repeat_lengths(backwards);

  std::unordered_map<Token, int> excess;  // over the allowed length
  for (size_t i = 1; i < backwards.size(); ++i) {
    const int over = std::min(lengths[i], unbroken) - dry.allowed_length;
    const Token follower = backwards[i - 1];
    if (over >= 0) excess[follower] = std::max(excess[follower], over);
  }
  const double base = dry.base >= 1 ? dry.base : DryParameters().base;
  for (const auto& [token, over] : excess) {
    if (end_of_last_breaker(tokenizer.piece(token), dry) > 0) continue;
    logits[token] -= static_cast<float>(std::min(dry.multiplier * std::pow(base, over), kLargestPenalty));
  }
}

}  // namespace sluice
