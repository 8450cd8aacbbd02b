#include "server/api/request_fields.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "server/api/unbuilt.h"

namespace sluice {
namespace {

constexpr int kNoLimit = std::numeric_limits<int>::max();
constexpr int kMaxLogprobs = 100;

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

void read_sampling(const Field& body, const Tokenizer& tokenizer, SamplingParameters& sampling) {
  body["temperature"].read(sampling.temperature);
  body["top_k"].read(sampling.top_k);
  body["top_p"].read(sampling.top_p);
  body["min_p"].read(sampling.min_p);
  body["min_keep"].read(sampling.min_keep);
  body["presence_penalty"].read(sampling.presence_penalty);
  body["frequency_penalty"].read(sampling.frequency_penalty);
  body["ignore_eos"].read(sampling.ignore_eos);
  if (const Field window = body["repeat_last_n"]) sampling.repeat_last_n = window.integer_within(0, kNoLimit);
  if (const Field penalty = body["repeat_penalty"]) {
    sampling.repeat_penalty = penalty.number();
    if (sampling.repeat_penalty <= 0) penalty.expected("above 0");
  }
  if (const Field seed = body["seed"]) sampling.seed = seed_or_random(seed.wide_integer());
  sampling.logit_bias = read_logit_bias(body["logit_bias"], tokenizer);
}

std::vector<std::string> read_stop_strings(const Field& field) {
  if (field.is_string()) return {field.string()};
  if (field && !field.is_array()) field.expected("a string or an array of strings");
  std::vector<std::string> strings;
  for (const Field& stop : field.items()) strings.push_back(stop.string());
  return strings;
}

}  // namespace

Order read_order(const Field& body, const ServedModel& model) {
  refuse_unbuilt_features(body);
  Order order;
  body["stream"].read(order.stream);

  Request& request = order.request = model.default_request();
  // The last of these wins, and -1 means the server's default.
  for (const char* name : {"max_tokens", "max_completion_tokens", "n_predict"}) {
    if (!body[name]) continue;
    const int count = body[name].integer_within(-1, kNoLimit);
    request.max_tokens = count < 0 ? model.default_request().max_tokens : count;
  }
  read_sampling(body, model.tokenizer(), request.sampling);
  request.stop = read_stop_strings(body["stop"]);
  body["cache_prompt"].read(request.cache_prompt);
  if (const Field slot = body["id_slot"]; slot && slot.integer() >= 0) request.slot = slot.integer();
  if (const std::optional<int> count = read_logprob_count(body["n_probs"]); count > 0)
    request.logprobs = count;
  return order;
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

std::vector<Token> read_prompt(const Field& prompt, const Tokenizer& tokenizer) {
  const bool is_batch =
      prompt.is_array() && prompt.size() > 0 && std::ranges::none_of(prompt.items(), &Field::is_number);
  if (is_batch && prompt.size() > 1) prompt.unsupported("a batch of prompts");
  Field text = is_batch ? prompt.item(0) : prompt;
  if (text.is_object()) {
    if (text["multimodal_data"].size() > 0) text["multimodal_data"].unsupported("image or audio input");
    text = text["prompt_string"];
  }
  std::vector<Token> tokens = read_tokens(text, tokenizer, {.add_special = true});
  if (tokens.empty()) prompt.reject("must not be empty");
  return tokens;
}

}  // namespace sluice
