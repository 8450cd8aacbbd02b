#include "server/api/openai/choice_writer.h"

#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"

namespace sluice::openai {
namespace {

constexpr size_t kLongestModelName = 4096;  // every chunk repeats it

std::string random_id(std::string_view prefix) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}{:08x}", prefix, random(), random(), random(), random());
}

std::string_view finish_reason(FinishReason reason) {
  return reason == FinishReason::end_of_generation || reason == FinishReason::stop_string ? "stop" : "length";
}

void add_totals(Json& reply, const Usage& usage) {
  reply["usage"] = {{"prompt_tokens", usage.prompt},
                    {"completion_tokens", usage.generated},
                    {"total_tokens", usage.prompt + usage.generated},
                    {"prompt_tokens_details", {{"cached_tokens", usage.cached}}}};
  reply["timings"] = timings_json(usage);
}

Json& choice_of(Json& envelope) { return envelope["choices"][0]; }

}  // namespace

ChoiceWriter::ChoiceWriter(Names names, const Field& body, const ServedModel& model, const Request& request)
    : names_(names),
      id_(random_id(names.id_prefix)),
      created_(std::time(nullptr)),
      tokenizer_(model.tokenizer()),
      wants_logprobs_(request.logprobs.has_value()) {
  body["model"].read(model_name_);
  if (model_name_.size() > kLongestModelName) body["model"].reject("is too long to be a name");
  if (model_name_.empty()) model_name_ = model.name();
  body["stream_options"]["include_usage"].read(include_usage_);
  body["timings_per_token"].read(timings_per_token_);
}

std::string ChoiceWriter::whole(const Reply& reply) {
  Json body = envelope(names_.object, whole_text(reply.output.text));
  choice_of(body)["logprobs"] = logprobs_of(reply.output);
  choice_of(body)["finish_reason"] = finish_reason(reply.finished.reason);
  add_totals(body, reply.finished.usage);
  return to_text(body);
}

std::string ChoiceWriter::delta(const Delta& delta) {
  if (delta.text.empty() && delta.logprobs.empty()) return "";
  Json body = chunk(chunk_text(delta.text));
  choice_of(body)["logprobs"] = logprobs_of(delta);
  if (timings_per_token_) body["timings"] = timings_json(delta.usage);
  return server_event(body);
}

// An empty chunk, since some SDKs fail on a frame that is only a comment.
std::string ChoiceWriter::heartbeat() { return server_event(chunk(chunk_text(""))); }

std::string ChoiceWriter::closing(const Reply& reply) {
  constexpr const char* kDone = "data: [DONE]\n\n";
  Json last = chunk(chunk_text(""));
  choice_of(last)["finish_reason"] = finish_reason(reply.finished.reason);
  if (!include_usage_) {
    last["timings"] = timings_json(reply.finished.usage);
    return server_event(last) + kDone;
  }
  Json totals = last;
  totals["choices"].clear();
  add_totals(totals, reply.finished.usage);
  return server_event(last) + server_event(totals) + kDone;
}

std::string ChoiceWriter::failure(const HttpError& error) { return server_event(error_body(error)); }

Json ChoiceWriter::chunk(Json text) const {
  Json body = envelope(names_.chunk_object, std::move(text));
  if (include_usage_) body["usage"] = nullptr;
  return body;
}

Json ChoiceWriter::envelope(std::string_view object, Json choice) const {
  choice["index"] = 0;
  choice["logprobs"] = nullptr;
  choice["finish_reason"] = nullptr;
  return {{"id", id_},
          {"object", object},
          {"created", created_},
          {"model", model_name_},
          {"system_fingerprint", kBuildName},
          {"choices", Json::array({std::move(choice)})}};
}

Json ChoiceWriter::logprobs_of(const Delta& output) {
  if (!wants_logprobs_) return nullptr;
  // OpenAI lists the tokens of the text, and not the one that ends it.
  std::vector<Logprobs> tokens = output.logprobs;
  if (!tokens.empty() && tokens.back().chosen.bytes.empty() &&
      tokenizer_.ends_generation(tokens.back().chosen.token)) {
    tokens.pop_back();
  }
  return logprobs(tokens);
}

Order read_openai_order(const Field& body, const ServedModel& model) {
  Order order = read_order(body, model);
  order.prompt_only = order.request.max_tokens == 0;  // llama-server would sample one token
  return order;
}

}  // namespace sluice::openai
