// The routes that describe the model, and those that embed.
#include "server/api/ollama/routes.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/api/dialect.h"
#include "server/api/embedding.h"
#include "server/api/infill.h"
#include "server/chat/traits.h"
#include "server/text.h"

namespace sluice::ollama {
namespace {

// Clients compare this with the release of Ollama that brought a feature, so it cannot be our own version.
constexpr std::string_view kApiVersion = "0.12.11";
constexpr std::string_view kNever = "9999-01-01T00:00:00Z";

std::string with_tag(const std::string& name) {
  return name.find(':') == std::string::npos ? name + ":latest" : name;
}

std::string load_time(const ServedModel& model) {
  return time_text(std::chrono::system_clock::from_time_t(model.loaded_at()));
}

Json details_json(const ServedModel& model) {
  const LoadedWeights& weights = model.weights();
  const std::string& family = weights.checkpoint->config().architecture;
  const double millions = weights.checkpoint->description().parameters / 1e6;
  return {{"parent_model", ""},
          {"format", std::filesystem::is_directory(weights.path) ? "safetensors" : "gguf"},
          {"family", family},
          {"families", Json::array({family})},
          {"parameter_size",
           millions < 1000 ? fmt::format("{:.2f}M", millions) : fmt::format("{:.1f}B", millions / 1000)},
          {"quantization_level", format_info(weights.format).name}};
}

Json capabilities_json(const ServedModel& model) {
  Json capabilities = Json::array();
  if (model.generates()) capabilities.push_back("completion");
  if (const ChatTemplate* chat = model.generates() ? model.chat_template() : nullptr) {
    capabilities.push_back("tools");
    if (chat->traits_for({}).format.thinking.expected) capabilities.push_back("thinking");
  }
  if (can_infill(model)) capabilities.push_back("insert");
  if (model.embeds()) capabilities.push_back("embedding");
  return capabilities;
}

Json listing_json(const ServedModel& model) {
  const size_t bytes = model.weights().checkpoint->description().bytes;
  // Tells models apart, without reading all of the weights.
  const size_t digest = std::hash<std::string>()(fmt::format("{} {}", model.weights().path.string(), bytes));
  return {{"name", with_tag(model.name())},
          {"model", with_tag(model.name())},
          {"size", bytes},
          {"digest", fmt::format("{:016x}", digest)},
          {"details", details_json(model)}};
}

HttpResponse tags(const Call& call) {
  Json listing = listing_json(call.model);
  listing["modified_at"] = load_time(call.model);
  return json_response({{"models", Json::array({listing})}});
}

HttpResponse running(const Call& call) {
  Json listing = listing_json(call.model);
  listing.update({{"expires_at", kNever}, {"size_vram", 0}, {"context_length", call.model.context_tokens()}});
  return json_response({{"models", Json::array({listing})}});
}

HttpResponse show(const Call& call) {
  const ServedModel& model = call.model;
  requested_model(call.body(), model);
  const Checkpoint& checkpoint = *model.weights().checkpoint;
  const ModelConfig& config = checkpoint.config();
  Json info = {{"general.architecture", config.architecture},
               {"general.basename", model.name()},
               {"general.parameter_count", checkpoint.description().parameters}};
  // Clients size their prompts by `context_length`, so it is the served one.
  for (const auto& [key, value] : {std::pair{"context_length", model.context_tokens()},
                                   {"block_count", config.layers},
                                   {"embedding_length", config.width},
                                   {"feed_forward_length", config.mlp_width},
                                   {"attention.head_count", config.heads},
                                   {"attention.head_count_kv", config.kv_heads},
                                   {"vocab_size", config.vocabulary_size}}) {
    info[config.architecture + "." + key] = value;
  }
  const SamplingParameters& sampling = model.default_request().sampling;
  return json_response({{"template", model.chat_template() != nullptr ? model.chat_template()->source() : ""},
                        {"parameters", fmt::format("num_ctx {}\ntemperature {}\ntop_k {}\ntop_p {}\nmin_p {}",
                                                   model.context_tokens(), sampling.temperature,
                                                   sampling.top_k, sampling.top_p, sampling.min_p)},
                        {"details", details_json(model)},
                        {"model_info", std::move(info)},
                        {"capabilities", capabilities_json(model)},
                        {"modified_at", load_time(model)}});
}

HttpResponse version(const Call& /*call*/) {
  return json_response({{"version", kApiVersion}, {"build_info", kBuildName}});
}

// A request with nothing to embed only asks for the model to be loaded.
Embeddings embed_any(const Call& call, const EmbeddingOrder& order) {
  const bool empty = order.input.is_string() ? order.input.string().empty() : order.input.size() == 0;
  return empty ? Embeddings() : embed(call, order);
}

HttpResponse embed_inputs(const Call& call) {
  const double start = steady_seconds();
  const Field body = call.body();
  const std::string name = requested_model(body, call.model);
  EmbeddingOrder order{.input = body["input"], .dimensions = body["dimensions"], .truncate = true};
  body["truncate"].read(order.truncate);
  const Embeddings embeddings = embed_any(call, order);
  return json_response({{"model", name},
                        {"embeddings", embeddings.vectors},
                        {"total_duration", nanoseconds(steady_seconds() - start)},
                        {"load_duration", 0},
                        {"prompt_eval_count", embeddings.prompt_tokens}});
}

// The older route: one text, and a vector that is not scaled.
HttpResponse embed_prompt(const Call& call) {
  const Field body = call.body();
  requested_model(body, call.model);
  const Field prompt = body["prompt"];
  if (prompt && !prompt.is_string()) prompt.expected("a string");
  const Embeddings embeddings =
      embed_any(call, {.input = prompt, .dimensions = body["dimensions"], .norm = -1});
  return json_response(
      {{"embedding", embeddings.vectors.empty() ? Json::array() : Json(embeddings.vectors[0])}});
}

}  // namespace

std::string requested_model(const Field& body, const ServedModel& model) {
  std::string name;
  body[body["model"] ? "model" : "name"].read(name);
  if (name.empty()) return with_tag(model.name());
  const std::string wanted = lower_case(with_tag(name));
  const auto is_wanted = [&](const std::string& known) { return lower_case(with_tag(known)) == wanted; };
  if (std::ranges::any_of(model.names(), is_wanted)) return name;
  throw HttpError(404, fmt::format("model '{:.200}' not found: this server has '{}', and --alias adds names",
                                   name, model.name()));
}

std::string time_text(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                     std::chrono::floor<std::chrono::microseconds>(time - whole).count());
}

Json error_body(const HttpError& error) {
  Json body = {{"error", error.what()}};
  if (!error.code.empty()) body["code"] = error.code;
  return body;
}

}  // namespace sluice::ollama

const sluice::Dialect& sluice::ollama_dialect() {
  using namespace ollama;
  static const Dialect kDialect = {
      .routes =
          {
              {"POST", "/api/chat", chat},
              {"POST", "/api/generate", ollama::generate},
              {"POST", "/api/embed", embed_inputs},
              {"POST", "/api/embeddings", embed_prompt},
              {"GET", "/api/tags", tags},
              {"GET", "/api/ps", running},
              {"POST", "/api/show", show},
              {"GET", "/api/version", version},
              // Not built yet.
              {"POST", "/api/pull"},
              {"POST", "/api/push"},
              {"POST", "/api/create"},
              {"POST", "/api/copy"},
              {"DELETE", "/api/delete"},
          },
      .error_body = error_body,
  };
  return kDialect;
}
