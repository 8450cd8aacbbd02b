// POST /v1/chat/completions
#include <nlohmann/json.hpp>

#include "server/api/openai/conversation_fields.h"
#include "server/api/openai/envelope.h"
#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"

namespace sluice::openai {
namespace {

constexpr int kMaxTopLogprobs = 20;

class ChatWriter : public ReplyWriter {
 public:
  ChatWriter(const Field& body, const ServedModel& model, const Order& order)
      : envelope_({"chatcmpl-", "chat.completion", "chat.completion.chunk"}, body, model),
        choices_(order.choices),
        wants_logprobs_(order.request.logprobs.has_value()) {}

  std::string whole(const Replies& replies) override {
    Json choices = Json::array();
    for (const Reply& reply : replies.choices) {
      choices.push_back({{"message", message(reply.output.text)},
                         {"logprobs", logprobs(reply.output)},
                         {"finish_reason", finish_reason(reply.finished.reason)}});
    }
    return envelope_.whole(std::move(choices), replies.usage);
  }

  std::string opening() override {
    std::string frames;
    for (int index = 0; index < choices_; ++index) frames += envelope_.chunk(index, {{"delta", message("")}});
    return frames;
  }

  std::string progress(int index, const Delta& delta) override {
    return envelope_.progress(index, {{"delta", Json::object()}}, delta);
  }

  std::string delta(int index, const Delta& delta) override {
    if (delta.text.empty() && delta.logprobs.empty()) return "";
    const Json text = delta.text.empty() ? Json::object() : Json{{"content", delta.text}};
    return envelope_.chunk(index, {{"delta", text}, {"logprobs", logprobs(delta)}}, &delta.usage);
  }

  std::string finish(int index, const Reply& reply) override {
    return envelope_.last_chunk(
        index, {{"delta", Json::object()}, {"finish_reason", finish_reason(reply.finished.reason)}},
        reply.finished.usage);
  }

  std::string heartbeat() override { return envelope_.chunk(0, {{"delta", Json::object()}}); }
  std::string closing(const Replies& replies) override { return envelope_.closing(replies.usage); }
  std::string failure(const HttpError& error) override { return server_event(error_body(error)); }

 private:
  static Json message(const std::string& text) {
    return {{"role", "assistant"}, {"content", text}, {"refusal", nullptr}};
  }

  Json logprobs(const Delta& output) const {
    if (!wants_logprobs_) return nullptr;
    return {{"content", logprobs_json(envelope_.without_end_token(output.logprobs))}, {"refusal", nullptr}};
  }

  Envelope envelope_;
  int choices_;
  bool wants_logprobs_;
};

void read_logprobs(const Field& body, Request& request) {
  bool wanted = false;
  body["logprobs"].read(wanted);
  const Field top = body["top_logprobs"];
  const int alternatives = top ? top.integer_within(0, kMaxTopLogprobs) : 0;
  if (alternatives > 0 && !wanted) top.reject("needs 'logprobs' to be true");
  if (wanted) request.logprobs = alternatives;
}

// Tools can be shown to the model, but a call in its reply would come back as plain text.
void refuse_tool_calling(const Field& body) {
  const Field choice = body["tool_choice"];
  const std::string mode = !choice ? "auto" : choice.is_object() ? "required" : choice.string();
  if (mode != "none" && mode != "auto" && mode != "required")
    choice.expected("none, auto, required or a tool");
  if (body["tools"].size() == 0) {
    if (mode == "required") choice.reject("needs 'tools'");
  } else if (mode != "none") {
    body["tools"].unsupported("tool calling (any 'tool_choice' but \"none\")");
  }
}

}  // namespace

HttpResponse chat_completions(const Call& call) {
  const Field body = call.body();
  Order order = read_openai_order(body, call.model);
  read_logprobs(body, order.request);
  refuse_tool_calling(body);
  const PromptText prompt = call.model.render(read_conversation(body, call.model.options()));
  order.request.prompt = call.model.tokenizer().encode(prompt, {.add_special = true});
  order.prompt_field = "messages";
  order.writer = std::make_unique<ChatWriter>(body, call.model, order);
  return generate(call, std::move(order));
}

}  // namespace sluice::openai
