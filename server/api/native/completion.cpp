// POST /completion
#include <nlohmann/json.hpp>

#include "server/api/native/routes.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"
#include "server/text.h"

namespace sluice::native {
namespace {

constexpr size_t kMaxResponseFields = 64;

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
    if (value != nullptr) selected[path] = *value;
  }
  return selected;
}

class CompletionWriter : public ReplyWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Order& order)
      : model_(model), request_(order.request), stream_(order.stream) {
    body["return_tokens"].read(return_tokens_);
    body["timings_per_token"].read(timings_per_token_);
    const Field paths = body["response_fields"];
    if (paths.size() > kMaxResponseFields)
      paths.reject(fmt::format("has more than {} names", kMaxResponseFields));
    for (const Field& path : paths.items()) response_fields_.push_back(path.string());
  }

  std::string whole(const Reply& reply) override { return to_text(summary(reply, reply.output)); }

  std::string delta(const Delta& delta) override {
    Json body = output_json(delta, delta.usage);
    if (timings_per_token_) body["timings"] = timings_json(delta.usage);
    return server_event(body);
  }

  std::string heartbeat() override { return ":\n\n"; }
  std::string closing(const Reply& reply) override { return server_event(summary(reply, {})); }
  std::string failure(const HttpError& error) override { return server_event(error_body(error)); }

 private:
  Json output_json(const Delta& output, const Usage& usage) const {
    Json body = {{"index", 0},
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
  Json summary(const Reply& reply, const Delta& unsent) const {
    const Finished& finished = reply.finished;
    Json settings = settings_json(request_);
    settings.update({{"stop", request_.stop}, {"stream", stream_}});
    Json body = output_json(unsent, finished.usage);
    body.update({{"stop", true},
                 {"id_slot", finished.slot},
                 {"model", model_.name()},
                 {"generation_settings", settings},
                 {"prompt", model_.tokenizer().decode(request_.prompt)},
                 {"has_new_line", reply.output.text.find('\n') != std::string::npos},
                 {"truncated", finished.reason == FinishReason::context_full},
                 {"stop_type", stop_type(finished.reason)},
                 {"stopping_word", finished.stop_string},
                 // The last token was sampled, but never computed.
                 {"tokens_cached", finished.usage.prompt + finished.usage.generated - 1},
                 {"timings", timings_json(finished.usage)}});
    return response_fields_.empty() ? body : select_fields(body, response_fields_);
  }

  const ServedModel& model_;
  Request request_;
  bool stream_;
  bool return_tokens_ = false;
  bool timings_per_token_ = false;
  std::vector<std::string> response_fields_;
};

}  // namespace

HttpResponse completion(const Call& call) {
  const Field body = call.body();
  Order order = read_order(body, call.model);
  Request& request = order.request;
  const std::optional<int> count = read_logprob_count(body["logprobs"]);
  if (!request.logprobs && count > 0) request.logprobs = count;
  request.prompt = read_prompt(body["prompt"], call.model.tokenizer());
  order.prompt_field = "prompt";
  order.writer = std::make_unique<CompletionWriter>(body, call.model, order);
  return generate(call, std::move(order));
}

}  // namespace sluice::native
