#include "engine/validation.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <string_view>

#include "engine/generation/utf8_decoder.h"

namespace sluice {
namespace {

constexpr int kMostPoolTokens = 1 << 30;
constexpr int kMostSlots = 4096;
constexpr size_t kMostStopBytes = size_t{256} * 1024;
constexpr size_t kMostSamplers = 32;
constexpr size_t kMostBreakers = 64;
constexpr size_t kLongestBreaker = 64;  // bytes

void require_at_least(std::string_view name, int value, int least) {
  if (value < least) throw InputError("{} must be at least {}, but is {}", name, least, value);
}

void require_from_one_to(std::string_view name, int value, int most) {
  if (value < 1 || value > most) throw InputError("{} must be from 1 to {}, but is {}", name, most, value);
}

void require_token(std::string_view where, Token token, int vocabulary_size) {
  if (token < 0 || token >= vocabulary_size) {
    throw InputError("{} has token {}, but the model's ids run from 0 to {}", where, token,
                     vocabulary_size - 1);
  }
}

void validate_dry(const DryParameters& dry) {
  require_at_least("dry_allowed_length", dry.allowed_length, 0);
  require_at_least("dry_penalty_last_n", dry.last_n, 0);
  const auto too_long = [](const std::string& breaker) { return breaker.size() > kLongestBreaker; };
  if (dry.breakers.size() > kMostBreakers || std::ranges::any_of(dry.breakers, too_long)) {
    throw InputError("dry_sequence_breakers may have at most {} strings, of at most {} bytes each",
                     kMostBreakers, kLongestBreaker);
  }
}

void validate_sampling(const SamplingParameters& sampling, int vocabulary_size) {
  for (const auto& [token, bias] : sampling.logit_bias) {
    require_token("logit_bias", token, vocabulary_size);
    if (std::isnan(bias)) throw InputError("logit_bias for token {} is not a number", token);
  }
  if (sampling.order.size() > kMostSamplers) throw InputError("samplers lists more than {}", kMostSamplers);
  validate_dry(sampling.dry);
  require_at_least("repeat_last_n", sampling.repeat_last_n, 0);
  if (!(sampling.repeat_penalty > 0)) {
    throw InputError("repeat_penalty must be above 0, but is {}", sampling.repeat_penalty);
  }
}

}  // namespace

void validate_stops(const std::vector<std::string>& stops) {
  size_t bytes = 0;
  for (const std::string& stop : stops) {
    bytes += stop.size();
    if (bytes > kMostStopBytes)
      throw InputError("the stop strings have over {} bytes in all", kMostStopBytes);
    Utf8Decoder decoder;
    std::string decoded;
    for (const char byte : stop) decoder.push(byte, decoded);
    if (decoded != stop) throw InputError("a stop string is not valid UTF-8");
  }
}

void validate(const EngineOptions& options) {
  require_from_one_to("the context size", options.pool_tokens, kMostPoolTokens);
  require_from_one_to("the number of slots", options.slots, kMostSlots);
  require_at_least("the batch size", options.batch_rows, 1);
  require_at_least("the limit on unread events", options.unread_events, 1);
}

void validate(const Request& request, int vocabulary_size, int context_tokens) {
  if (request.prompt.empty()) throw InputError("the prompt is empty");
  if (std::ssize(request.prompt) >= context_tokens) {
    throw ContextOverflow(static_cast<int>(request.prompt.size()), context_tokens);
  }
  for (const Token token : request.prompt) require_token("the prompt", token, vocabulary_size);
  validate_sampling(request.sampling, vocabulary_size);
  validate_stops(request.stop);
  if (const std::optional<ThinkingBudget>& budget = request.thinking_budget) {
    for (const Token token : budget->closing_tokens)
      require_token("the end of thinking", token, vocabulary_size);
  }
  require_at_least("the number of logprobs", request.logprobs.value_or(0), 0);
  for (const AdapterScale& adapter : request.adapters) {
    if (!(std::abs(adapter.scale) <= kLargestAdapterScale)) {
      throw InputError("an adapter's scale must be from -{0} to {0}, but is {1}", kLargestAdapterScale,
                       adapter.scale);
    }
  }
  require_at_least("the slot", request.slot.value_or(0), 0);
}

}  // namespace sluice
