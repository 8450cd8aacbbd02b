// POST /completion and POST /infill
#include <nlohmann/json.hpp>

#include "server/api/infill.h"
#include "server/api/native/routes.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"
#include "server/api/schema_fields.h"
#include "server/text.h"

namespace sluice::native {
namespace {

constexpr size_t kMaxResponseFields = 64;
constexpr size_t kMaxSettingsBytes = size_t{32} << 20;  // over all choices

std::string_view stop_type(FinishReason reason) {
  if (reason == FinishReason::end_of_generation) return "eos";
  return reason == FinishReason::stop_string ? "word" : "limit";
}

// "a/b" names member b of member a, and is its key in the result.
Json select_fields(const Json& body, const std::vector<std::string>& paths) {
  Json selected = Json::object();
  for (const std::string& path : paths) {
    const Json* value = &body;
    for (const std::string& key : split_list(path, "/")) {
      value = value != nullptr && value->contains(key) ? &(*value)[key] : nullptr;
    }
    if (value != nullptr && value != &body) selected[path] = *value;
  }
  return selected;
}

// With the request's own text, which /slots may not show.
Json full_settings_json(const Order& order) {
  const Request& request = order.request;
  Json biases = Json::array();
  for (const auto& [token, bias] : request.sampling.logit_bias)
    biases.push_back({{"bias", bias}, {"token", token}});
  Json settings = settings_json(request);
  settings.update({{"stop", request.stop},
                   {"dry_sequence_breakers", request.sampling.dry.breakers},
                   {"logit_bias", std::move(biases)},
                   {"stream", order.stream}});
  return settings;
}

class CompletionWriter : public ReplyWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Order& order)
      : model_(model), prompts_(order.batch), per_prompt_(order.choices), stream_(order.stream) {
    body["return_tokens"].read(return_tokens_);
    body["timings_per_token"].read(timings_per_token_);
    const Field paths = body["response_fields"];
    if (paths.size() > kMaxResponseFields)
      paths.reject(fmt::format("has more than {} names", kMaxResponseFields));
    for (const Field& path : paths.items()) response_fields_.push_back(path.string());
    settings_ = full_settings_json(order);
    settings_["timings_per_token"] = timings_per_token_;
    if (to_text(settings_).size() * prompts_.size() * per_prompt_ > kMaxSettingsBytes) {
      throw InputError(
          "'logit_bias' and 'stop' are too long to repeat in each reply: the limit is {} bytes in all",
          kMaxSettingsBytes);
    }
  }

  // Only several replies make an array.
  std::string whole(const Replies& replies) override {
    Json all = Json::array();
    for (int index = 0; const Reply& reply : replies.choices)
      all.push_back(summary(index++, reply, reply.output));
    return to_text(all.size() == 1 ? all.front() : all);
  }

  std::string progress(int index, const Delta& delta) override {
    Json body = output_json(index, delta, delta.usage);
    body["prompt_progress"] = progress_json(delta);
    return server_event(body);
  }

  std::string delta(int index, const Delta& delta) override {
    Json body = output_json(index, delta, delta.usage);
    if (timings_per_token_) body["timings"] = timings_json(delta.usage);
    return server_event(body);
  }

  std::string finish(int index, const Reply& reply) override {
    return server_event(summary(index, reply, {}));
  }
  std::string heartbeat() override { return ":\n\n"; }
  std::string closing(const Replies& /*replies*/) override { return ""; }
  std::string failure(const HttpError& error) override { return server_event(error_body(error)); }

 private:
  Json output_json(int index, const Delta& output, const Usage& usage) const {
    Json body = {{"index", index},
                 {"content", output.text},
                 {"tokens", stream_ || return_tokens_ ? output.tokens : std::vector<Token>()},
                 {"stop", false},
                 {"id_slot", -1},
                 {"tokens_predicted", usage.generated},
                 {"tokens_evaluated", usage.prompt}};
    if (!output.logprobs.empty()) body["completion_probabilities"] = logprobs_json(output.logprobs);
    return body;
  }

  // `unsent` is the output that no chunk has carried.
  Json summary(int index, const Reply& reply, const Delta& unsent) const {
    const Finished& finished = reply.finished;
    Json body = output_json(index, unsent, finished.usage);
    body.update({{"stop", true},
                 {"id_slot", finished.slot},
                 {"model", model_.name()},
                 {"generation_settings", settings_},
                 {"prompt", model_.tokenizer().decode(prompts_[index / per_prompt_])},
                 {"has_new_line", reply.output.text.find('\n') != std::string::npos},
                 {"truncated", finished.reason == FinishReason::context_full || finished.forgotten > 0},
                 {"stop_type", stop_type(finished.reason)},
                 {"stopping_word", finished.stop_string},
                 // The last token was sampled, but never computed.
                 {"tokens_cached", finished.usage.prompt + finished.usage.generated - finished.forgotten - 1},
                 {"timings", timings_json(finished.usage)}});
    return response_fields_.empty() ? body : select_fields(body, response_fields_);
  }

  const ServedModel& model_;
  std::vector<std::vector<Token>> prompts_;
  int per_prompt_;
  bool stream_;
  bool return_tokens_ = false;
  bool timings_per_token_ = false;
  std::vector<std::string> response_fields_;
  Json settings_;
};

Order read_native_order(const Field& body, const ServedModel& model) {
  Order order = read_order(body, model);
  order.choices = read_choice_count(body);
  const std::optional<int> count = read_logprob_count(body["logprobs"]);
  if (!order.request.logprobs && count > 0) order.request.logprobs = count;
  hold_to_schema(read_output_schema(body), model, order.request);
  order.prompt_field = "prompt";
  return order;
}

Infill read_infill(const Field& body, const Tokenizer& tokenizer) {
  Infill infill{.prefix = body["input_prefix"].string(), .suffix = body["input_suffix"].string()};
  if (const Field middle = body["prompt"])
    infill.middle = tokenizer.encode(middle.string(), {.parse_special = false});
  for (const Field& chunk : body["input_extra"].items()) {
    infill.extra.push_back({.name = "tmp", .text = chunk["text"].string()});
    chunk["filename"].read(infill.extra.back().name);
  }
  return infill;
}

HttpResponse answer(const Call& call, const Field& body, Order order) {
  order.writer = std::make_unique<CompletionWriter>(body, call.model, order);
  return generate(call, std::move(order));
}

}  // namespace

HttpResponse completion(const Call& call) {
  const Field body = call.body();
  Order order = read_native_order(body, call.model);
  for (const Field& prompt : split_batch(body["prompt"], order.choices)) {
    order.batch.push_back(read_prompt(prompt, call.model.tokenizer()));
  }
  return answer(call, body, std::move(order));
}

HttpResponse infill(const Call& call) {
  const Field body = call.body();
  Order order = read_native_order(body, call.model);
  const Infill given = read_infill(body, call.model.tokenizer());
  order.batch.push_back(infill_prompt(call.model, given));
  read_overlap_trimming(body, given.suffix, order.request);
  return answer(call, body, std::move(order));
}

}  // namespace sluice::native
