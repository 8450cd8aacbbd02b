#include "server/api/openai/envelope.h"

#include <ctime>
#include <nlohmann/json.hpp>

#include "server/api/openai/sampling.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"

namespace sluice::openai {
namespace {

void complete_choice(Json& choice, int index) {
  choice["index"] = index;
  choice.emplace("logprobs", nullptr);
  choice.emplace("finish_reason", nullptr);
}

void add_totals(Json& reply, const Usage& usage) {
  reply["usage"] = {{"prompt_tokens", usage.prompt},
                    {"completion_tokens", usage.generated},
                    {"total_tokens", usage.prompt + usage.generated},
                    {"prompt_tokens_details", {{"cached_tokens", usage.cached}}}};
  reply["timings"] = timings_json(usage);
}

}  // namespace

Envelope::Envelope(Names names, const Field& body, const ServedModel& model)
    : names_(names),
      id_(random_id(names.id_prefix)),
      created_(std::time(nullptr)),
      model_name_(read_model_name(body, model)),
      tokenizer_(model.tokenizer()) {
  body["stream_options"]["include_usage"].read(include_usage_);
  body["timings_per_token"].read(timings_per_token_);
}

std::string Envelope::whole(Json choices, const Usage& usage) const {
  for (int index = 0; Json & choice : choices) complete_choice(choice, index++);
  Json body = wrap(names_.object, std::move(choices));
  add_totals(body, usage);
  return to_text(body);
}

std::string Envelope::chunk(int index, Json choice, const Usage* usage) const {
  Json body = wrap_chunk(index, std::move(choice));
  if (timings_per_token_ && usage != nullptr) body["timings"] = timings_json(*usage);
  return server_event(body);
}

std::string Envelope::progress(int index, Json choice, const Delta& delta) const {
  Json body = wrap_chunk(index, std::move(choice));
  body["prompt_progress"] = progress_json(delta);
  return server_event(body);
}

std::string Envelope::last_chunk(int index, Json choice, const Usage& usage) const {
  Json body = wrap_chunk(index, std::move(choice));
  if (!include_usage_) body["timings"] = timings_json(usage);
  return server_event(body);
}

std::string Envelope::closing(const Usage& usage) const {
  constexpr const char* kDone = "data: [DONE]\n\n";
  if (!include_usage_) return kDone;
  Json totals = wrap(names_.chunk_object, Json::array());
  add_totals(totals, usage);
  return server_event(totals) + kDone;
}

std::vector<Logprobs> Envelope::without_end_token(std::vector<Logprobs> tokens) const {
  if (!tokens.empty() && tokens.back().chosen.bytes.empty() &&
      tokenizer_.ends_generation(tokens.back().chosen.token)) {
    tokens.pop_back();
  }
  return tokens;
}

Json Envelope::wrap(std::string_view object, Json choices) const {
  Json body = {{"id", id_},
               {"object", object},
               {"created", created_},
               {"model", model_name_},
               {"system_fingerprint", kBuildName}};
  body["choices"] = std::move(choices);
  return body;
}

Json Envelope::wrap_chunk(int index, Json choice) const {
  complete_choice(choice, index);
  Json body = wrap(names_.chunk_object, Json::array({std::move(choice)}));
  if (include_usage_) body["usage"] = nullptr;
  return body;
}

std::string_view finish_reason(FinishReason reason) {
  return reason == FinishReason::end_of_generation || reason == FinishReason::stop_string ? "stop" : "length";
}

Order read_openai_order(const Field& body, const ServedModel& model) {
  Order order = read_order(body, model);
  follow_openai_sampling(body, model, order.request.sampling);
  order.choices = read_choice_count(body);
  order.prompt_only = order.request.max_tokens == 0;  // llama-server would sample one token
  return order;
}

}  // namespace sluice::openai
