#include "server/api/request_fields.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "server/api/grammar_fields.h"
#include "server/api/infill.h"
#include "server/api/native/adapters.h"
#include "server/api/unbuilt.h"

namespace sluice {
namespace {

constexpr int kNoLimit = std::numeric_limits<int>::max();
constexpr int kMaxLogprobs = 100;
constexpr int kMaxChoices = 128;  // for one prompt
constexpr size_t kMaxBatchChoices = 2048;

// An object's key is a token id if it is all digits, and otherwise text.
std::vector<Token> tokens_named(const std::string& key, const Field& bias, const Tokenizer& tokenizer) {
  Token token = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
  if (key.empty() || end != key.data() + key.size()) return tokenizer.encode(key, {.parse_special = false});
  if (error != std::errc() || token < 0 || token >= tokenizer.size()) {
    bias.reject(fmt::format("names no token: ids run from 0 to {}", tokenizer.size() - 1));
  }
  return {token};
}

// {"id or text": bias} or [[id or text, bias]], where a bias of false bans.
std::vector<LogitBias> read_logit_bias(const Field& field, const Tokenizer& tokenizer) {
  std::vector<LogitBias> biases;
  const auto add = [&](const std::vector<Token>& tokens, const Field& bias) {
    const bool bans = bias.is_boolean() && !bias.boolean();
    const float value = bans ? -std::numeric_limits<float>::infinity() : bias.number();
    for (const Token token : tokens) biases.push_back({token, value});
  };
  if (field.is_array()) {
    for (const Field& pair : field.items()) {
      if (pair.size() != 2) pair.expected("a pair of a token and its bias");
      const Field name = pair.item(0);
      add(name.is_string() ? tokenizer.encode(name.string(), {.parse_special = false})
                           : std::vector{read_token(name, tokenizer)},
          pair.item(1));
    }
  } else {
    for (const auto& [key, bias] : field.members()) add(tokens_named(key, bias, tokenizer), bias);
  }
  return biases;
}

std::vector<std::string> read_strings(const Field& field) {
  std::vector<std::string> strings;
  for (const Field& item : field.items()) strings.push_back(item.string());
  return strings;
}

void read_count(const Field& field, int& target) {
  if (field) target = field.integer_within(0, kNoLimit);
}

SamplerOrder read_sampler_order(const Field& field) {
  if (!field.is_string() && !field.is_array()) field.expected("an array of names or a string of letters");
  try {
    return field.is_string() ? samplers_lettered(field.string()) : samplers_named(read_strings(field));
  } catch (const InputError& error) {
    field.reject(fmt::format("is not valid: {}", error.what()));
  }
}

void read_penalties(const Field& body, SamplingParameters& sampling) {
  read_count(body["repeat_last_n"], sampling.repeat_last_n);
  body["presence_penalty"].read(sampling.presence_penalty);
  body["frequency_penalty"].read(sampling.frequency_penalty);
  if (const Field penalty = body["repeat_penalty"]) {
    sampling.repeat_penalty = penalty.number();
    if (sampling.repeat_penalty <= 0) penalty.expected("above 0");
  }
  body["dry_multiplier"].read(sampling.dry.multiplier);
  body["dry_base"].read(sampling.dry.base);
  read_count(body["dry_allowed_length"], sampling.dry.allowed_length);
  read_count(body["dry_penalty_last_n"], sampling.dry.last_n);
  if (const Field breakers = body["dry_sequence_breakers"]) sampling.dry.breakers = read_strings(breakers);
}

void read_sampling(const Field& body, const Tokenizer& tokenizer, SamplingParameters& sampling) {
  for (const auto& [name, target] : {std::pair{"temperature", &sampling.temperature},
                                     {"dynatemp_range", &sampling.dynatemp_range},
                                     {"dynatemp_exponent", &sampling.dynatemp_exponent},
                                     {"top_n_sigma", &sampling.top_n_sigma},
                                     {"typical_p", &sampling.typical_p},
                                     {"top_p", &sampling.top_p},
                                     {"min_p", &sampling.min_p},
                                     {"xtc_probability", &sampling.xtc.probability},
                                     {"xtc_threshold", &sampling.xtc.threshold},
                                     {"mirostat_tau", &sampling.mirostat.tau},
                                     {"mirostat_eta", &sampling.mirostat.eta},
                                     {"adaptive_target", &sampling.adaptive.target},
                                     {"adaptive_decay", &sampling.adaptive.decay}}) {
    body[name].read(*target);
  }
  body["top_k"].read(sampling.top_k);
  // As in llama-server, these are clamped and not refused.
  sampling.top_k = std::max(sampling.top_k, 0);
  sampling.temperature = std::max(sampling.temperature, 0.0F);
  for (float* share :
       {&sampling.top_p, &sampling.min_p, &sampling.xtc.probability, &sampling.xtc.threshold}) {
    *share = std::clamp(*share, 0.0F, 1.0F);
  }
  body["min_keep"].read(sampling.min_keep);
  body["ignore_eos"].read(sampling.ignore_eos);
  read_penalties(body, sampling);
  if (const Field version = body["mirostat"]) sampling.mirostat.version = std::clamp(version.integer(), 0, 2);
  if (const Field order = body["samplers"]) sampling.order = read_sampler_order(order);
  if (const Field seed = body["seed"]) sampling.seed = seed_or_random(seed.wide_integer());
  // These add to the model's own bans.
  std::ranges::copy(read_logit_bias(body["logit_bias"], tokenizer), std::back_inserter(sampling.logit_bias));
}

void read_limits(const Field& body, Request& request) {
  body["n_indent"].read(request.least_indent);
  if (const Field limit = body["t_max_predict_ms"]) request.line_seconds = limit.number() / 1000.0;
  if (const Field keep = body["n_keep"]) request.shift.keep = keep.integer_within(-1, kNoLimit);
  read_count(body["n_discard"], request.shift.discard);
}

std::vector<std::string> read_stop_strings(const Field& field) {
  if (field.is_string()) return {field.string()};
  if (field && !field.is_array()) field.expected("a string or an array of strings");
  return read_strings(field);
}

}  // namespace

Order read_order(const Field& body, const ServedModel& model) {
  refuse_unbuilt_features(body);
  Order order;
  body["stream"].read(order.stream);
  if (const Field interval = body["sse_ping_interval"]) order.heartbeat_seconds = interval.number();

  Request& request = order.request = model.default_request();
  // The last of these wins, and -1 means the server's default.
  for (const char* name : {"max_tokens", "max_completion_tokens", "n_predict"}) {
    if (!body[name]) continue;
    const int count = body[name].integer_within(-1, kNoLimit);
    request.max_tokens = count < 0 ? model.default_request().max_tokens : count;
  }
  read_sampling(body, model.tokenizer(), request.sampling);
  request.stop = read_stop_strings(body["stop"]);
  read_limits(body, request);
  read_grammar_fields(body, model.tokenizer(), request);
  body["return_progress"].read(request.report_progress);
  body["post_sampling_probs"].read(request.logprobs_after_sampling);
  if (const Field list = body["lora"]) request.adapters = native::read_adapters(list, model);
  body["cache_prompt"].read(request.cache_prompt);
  if (const Field slot = body["id_slot"]; slot && slot.integer() >= 0) request.slot = slot.integer();
  if (const std::optional<int> count = read_logprob_count(body["n_probs"]); count > 0)
    request.logprobs = count;
  return order;
}

int read_choice_count(const Field& body) {
  const Field given = body["n_cmpl"] ? body["n_cmpl"] : body["n"];
  const int count = given ? given.integer_within(1, kMaxChoices) : 1;
  if (const Field best_of = body["best_of"]; best_of && best_of.integer_within(1, kNoLimit) > count) {
    best_of.unsupported("the best of more choices than 'n'");
  }
  return count;
}

void read_overlap_trimming(const Field& body, std::string_view suffix, Request& request) {
  bool trim = false;
  body["trim_overlap"].read(trim);
  if (const std::optional<std::string> stop = overlap_stop(suffix); trim && stop)
    request.stop.push_back(*stop);
}

std::optional<int> read_logprob_count(const Field& field) {
  if (!field || (field.is_boolean() && !field.boolean())) return std::nullopt;
  return field.integer_within(0, kMaxLogprobs);
}

Token read_token(const Field& field, const Tokenizer& tokenizer) {
  const int token = field.integer();
  if (token < 0 || token >= tokenizer.size()) {
    field.expected(fmt::format("a token id from 0 to {}", tokenizer.size() - 1));
  }
  return token;
}

std::vector<Token> read_tokens(const Field& field, const Tokenizer& tokenizer, EncodeOptions options) {
  if (field.is_string()) return tokenizer.encode(field.string(), options);
  if (!field.is_array()) field.expected("a string, or an array of strings and token ids");
  std::vector<Token> tokens;
  for (const Field& part : field.items()) {
    if (part.is_string()) {
      std::ranges::copy(tokenizer.encode(part.string(), options), std::back_inserter(tokens));
    } else {
      tokens.push_back(read_token(part, tokenizer));
    }
    options.add_special = false;
  }
  return tokens;
}

std::vector<Field> split_batch(const Field& prompt, int choices_each) {
  if (!prompt.is_array() || prompt.size() == 0 || std::ranges::any_of(prompt.items(), &Field::is_number))
    return {prompt};
  if (prompt.size() * choices_each > kMaxBatchChoices) {
    prompt.reject(fmt::format("asks for {} choices in all, and the limit is {}", prompt.size() * choices_each,
                              kMaxBatchChoices));
  }
  std::vector<Field> prompts;
  std::ranges::copy(prompt.items(), std::back_inserter(prompts));
  return prompts;
}

std::vector<Token> read_prompt(const Field& prompt, const Tokenizer& tokenizer) {
  Field text = prompt;
  if (text.is_object()) {
    if (text["multimodal_data"].size() > 0) text["multimodal_data"].unsupported("image or audio input");
    text = text["prompt_string"];
  }
  std::vector<Token> tokens = read_tokens(text, tokenizer, kAsPrompt);
  if (tokens.empty()) prompt.reject("must not be empty");
  return tokens;
}

}  // namespace sluice
