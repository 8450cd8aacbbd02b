#include "server/api/reply_fields.h"

#include <utf8proc.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

namespace sluice {
namespace {

void add_speed(Json& timings, const std::string& phase, int tokens, double seconds) {
  timings[phase + "_n"] = tokens;
  timings[phase + "_ms"] = 1000 * seconds;
  timings[phase + "_per_token_ms"] = tokens > 0 ? 1000 * seconds / tokens : 0;
  timings[phase + "_per_second"] = seconds > 0 ? tokens / seconds : 0;
}

Json token_json(const TokenLogprob& token, bool as_probability) {
  return {{"id", token.token},
          {"token", token.bytes},
          {"bytes", bytes_json(token.bytes)},
          {as_probability ? "prob" : "logprob", as_probability ? std::exp(token.logprob) : token.logprob}};
}

std::string_view error_type(int status) {
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 500: return "server_error";
    case 501: return "not_supported_error";
    case 503: return "unavailable_error";
    default: return "invalid_request_error";
  }
}

}  // namespace

std::string random_id(std::string_view prefix) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}{:08x}", prefix, random(), random(), random(), random());
}

std::string read_model_name(const Field& body, const ServedModel& model) {
  constexpr size_t kLongestModelName = 4096;  // every chunk repeats it
  std::string name;
  body["model"].read(name);
  if (name.size() > kLongestModelName) body["model"].reject("is too long to be a name");
  return name.empty() ? model.name() : name;
}

Json timings_json(const Usage& usage) {
  Json timings = {{"cache_n", usage.cached}};
  add_speed(timings, "prompt", usage.prompt - usage.cached, usage.prompt_seconds);
  add_speed(timings, "predicted", usage.generated, usage.generation_seconds);
  return timings;
}

Json progress_json(const Delta& delta) {
  return {{"total", delta.usage.prompt},
          {"cache", delta.usage.cached},
          {"processed", delta.prompt_reached.value_or(0)},
          {"time_ms", std::lround(1000 * delta.usage.prompt_seconds)}};
}

Json logprobs_json(std::span<const Logprobs> logprobs) {
  Json entries = Json::array();
  for (const Logprobs& position : logprobs) {
    Json entry = token_json(position.chosen, position.after_sampling);
    Json& top = entry[position.after_sampling ? "top_probs" : "top_logprobs"] = Json::array();
    for (const TokenLogprob& alternative : position.top) {
      top.push_back(token_json(alternative, position.after_sampling));
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

Json bytes_json(std::string_view bytes) { return std::vector<uint8_t>(bytes.begin(), bytes.end()); }

bool is_whole_text(std::string_view bytes) {
  // With no buffer, this only counts the characters, or fails.
  return utf8proc_decompose(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), nullptr, 0,
                            utf8proc_option_t{}) >= 0;
}

Json error_json(const HttpError& error) {
  Json body = {{"message", error.what()}, {"type", error_type(error.status)}};
  if (error.context_tokens > 0) {
    body["n_prompt_tokens"] = error.prompt_tokens;
    body["n_ctx"] = error.context_tokens;
  }
  return body;
}

}  // namespace sluice
