// POST /v1/chat/completions
#include <nlohmann/json.hpp>

#include "server/api/chat_parts.h"
#include "server/api/openai/conversation_fields.h"
#include "server/api/openai/envelope.h"
#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"

namespace sluice::openai {
namespace {

std::string_view name_of(ChatFinish finish) {
  if (finish == ChatFinish::tool_calls) return "tool_calls";
  return finish == ChatFinish::length ? "length" : "stop";
}

Json call_json(const ToolCall& call) {
  return {{"id", call.id},
          {"type", "function"},
          {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
}

Json message_json(const ChatReply& reply) {
  Json message = {{"role", "assistant"}, {"content", reply.content}, {"refusal", nullptr}};
  if (reply.content.empty() && !reply.tool_calls.empty()) message["content"] = nullptr;
  if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
  for (const ToolCall& call : reply.tool_calls) message["tool_calls"].push_back(call_json(call));
  return message;
}

Json delta_json(const ReplyEvent& event) {
  using Kind = ReplyEvent::Kind;
  if (event.kind == Kind::reasoning) return {{"reasoning_content", event.text}};
  if (event.kind == Kind::content) return {{"content", event.text}};
  Json call = event.kind == Kind::call ? call_json({.id = event.id, .name = event.text})
                                       : Json{{"function", {{"arguments", event.text}}}};
  call["index"] = event.call_index;
  return {{"tool_calls", Json::array({std::move(call)})}};
}

class CompletionWriter : public ChatWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Order& order)
      : envelope_({"chatcmpl-", "chat.completion", "chat.completion.chunk"}, body, model),
        choices_(order.choices),
        wants_logprobs_(order.request.logprobs.has_value()) {}

  std::string whole(std::span<const ChatReply> replies) override {
    Json choices = Json::array();
    for (const ChatReply& reply : replies) {
      choices.push_back({{"message", message_json(reply)},
                         {"logprobs", logprobs(reply.logprobs)},
                         {"finish_reason", name_of(reply.finish)}});
    }
    return envelope_.whole(std::move(choices), replies.front().total_usage);
  }

  std::string opening(int /*prompt_tokens*/) override {
    std::string frames;
    for (int index = 0; index < choices_; ++index)
      frames += envelope_.chunk(index, {{"delta", message_json({})}});
    return frames;
  }

  std::string progress(int choice, const Delta& delta) override {
    return envelope_.progress(choice, {{"delta", Json::object()}}, delta);
  }

  // A chunk for each event. The first has the logprobs.
  std::string delta(const ChatDelta& delta) override {
    std::string frames;
    const auto add_chunk = [&](Json text) {
      const Json scores = frames.empty() ? logprobs(delta.logprobs) : nullptr;
      frames +=
          envelope_.chunk(delta.choice, {{"delta", std::move(text)}, {"logprobs", scores}}, &delta.usage);
    };
    for (const ReplyEvent& event : delta.events) add_chunk(delta_json(event));
    if (frames.empty() && !delta.logprobs.empty()) add_chunk(Json::object());
    return frames;
  }

  // An empty chunk, since some SDKs fail on a frame that is only a comment.
  std::string heartbeat() override { return envelope_.chunk(0, {{"delta", Json::object()}}); }

  std::string closing(std::span<const ChatReply> replies) override {
    std::string frames;
    for (int index = 0; const ChatReply& reply : replies) {
      frames += envelope_.last_chunk(
          index++, {{"delta", Json::object()}, {"finish_reason", name_of(reply.finish)}}, reply.usage);
    }
    return frames + envelope_.closing(replies.front().total_usage);
  }

  std::string failure(const HttpError& error) override { return server_event(error_body(error)); }

 private:
  Json logprobs(const std::vector<Logprobs>& tokens) const {
    if (!wants_logprobs_) return nullptr;
    return {{"content", logprobs_json(envelope_.without_end_token(tokens))}, {"refusal", nullptr}};
  }

  Envelope envelope_;
  int choices_;
  bool wants_logprobs_;
};

void read_logprobs(const Field& body, Request& request) {
  bool wanted = false;
  body["logprobs"].read(wanted);
  const Field top = body["top_logprobs"];
  const std::optional<int> alternatives = read_top_logprobs(top, wanted);
  if (alternatives && !wanted) top.reject("needs 'logprobs' to be true");
  if (wanted) request.logprobs = alternatives;
}

}  // namespace

HttpResponse chat_completions(const Call& call) {
  const Field body = call.body();
  Order order = read_openai_order(body, call.model);
  read_logprobs(body, order.request);
  order.prompt_field = "messages";
  auto writer = std::make_unique<CompletionWriter>(body, call.model, order);
  return generate_chat(call, {std::move(order), read_chat(body), std::move(writer)});
}

}  // namespace sluice::openai
