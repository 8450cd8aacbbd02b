// POST /v1/chat/completions
#include <nlohmann/json.hpp>

#include "server/api/openai/choice_writer.h"
#include "server/api/openai/conversation_fields.h"
#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"

namespace sluice::openai {
namespace {

constexpr int kMaxTopLogprobs = 20;

class ChatWriter : public ChoiceWriter {
 public:
  ChatWriter(const Field& body, const ServedModel& model, const Request& request)
      : ChoiceWriter({"chatcmpl-", "chat.completion", "chat.completion.chunk"}, body, model, request) {}

  std::string opening() override {
    return server_event(chunk({{"delta", {{"role", "assistant"}, {"content", ""}, {"refusal", nullptr}}}}));
  }

 private:
  Json whole_text(const std::string& text) const override {
    return {{"message", {{"role", "assistant"}, {"content", text}, {"refusal", nullptr}}}};
  }

  Json chunk_text(const std::string& text) const override {
    return {{"delta", text.empty() ? Json::object() : Json{{"content", text}}}};
  }

  Json logprobs(const std::vector<Logprobs>& tokens) override {
    return {{"content", logprobs_json(tokens)}, {"refusal", nullptr}};
  }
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
  order.writer = std::make_unique<ChatWriter>(body, call.model, order.request);
  return generate(call, std::move(order));
}

}  // namespace sluice::openai
