#include "server/api/anthropic/writer.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "server/api/chat_parts.h"
#include "server/api/reply_fields.h"

namespace sluice::anthropic {
namespace {

using Kind = ReplyEvent::Kind;

// Nothing checks it, but a thinking block must have one.
constexpr std::string_view kSignature = "unsigned";

Json thinking_block(std::string_view text, std::string_view signature) {
  return {{"type", "thinking"}, {"thinking", text}, {"signature", signature}};
}

Json text_block(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

Json tool_block(std::string_view id, std::string_view name, Json input) {
  return {{"type", "tool_use"}, {"id", id}, {"name", name}, {"input", std::move(input)}};
}

// The three counts of input add up to the prompt.
Json usage_json(const Usage& usage) {
  return {{"input_tokens", usage.prompt - usage.cached},
          {"cache_creation_input_tokens", 0},
          {"cache_read_input_tokens", usage.cached},
          {"output_tokens", usage.generated}};
}

std::string_view error_type(int status) {
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 413: return "request_too_large";
    case 503: return "overloaded_error";
    default: return status < 500 ? "invalid_request_error" : "api_error";
  }
}

class MessageWriter : public ChatWriter {
 public:
  MessageWriter(std::string model_name, std::optional<int> max_tokens)
      : model_name_(std::move(model_name)), max_tokens_(max_tokens) {}

  std::string whole(std::span<const ChatReply> replies) override {
    const ChatReply& reply = replies.front();
    Json body = empty_message(reply.usage);
    Json& content = body["content"];
    if (!reply.reasoning.empty()) content.push_back(thinking_block(reply.reasoning, kSignature));
    if (!reply.content.empty()) content.push_back(text_block(reply.content));
    for (const ToolCall& call : reply.tool_calls) {
      content.push_back(
          tool_block(call.id, call.name, parsed_arguments(call.arguments).value_or(Json::object())));
    }
    body.update(ending(reply));
    return to_text(body);
  }

  // How much was cached is not known yet. The last event corrects the counts.
  std::string opening(int prompt_tokens) override {
    return named_event({{"type", "message_start"}, {"message", empty_message({.prompt = prompt_tokens})}});
  }

  std::string delta(const ChatDelta& delta) override {
    std::string frames;
    for (const ReplyEvent& event : delta.events) {
      if (event.kind == Kind::call || (event.kind != Kind::arguments && event.kind != open_)) {
        frames += stop_block();
        frames += start_block(event);
      }
      if (event.kind == Kind::reasoning) frames += block_delta("thinking_delta", "thinking", event.text);
      if (event.kind == Kind::content) frames += block_delta("text_delta", "text", event.text);
      if (event.kind == Kind::arguments)
        frames += block_delta("input_json_delta", "partial_json", event.text);
    }
    return frames;
  }

  std::string heartbeat() override { return named_event({{"type", "ping"}}); }

  std::string closing(std::span<const ChatReply> replies) override {
    const ChatReply& reply = replies.front();
    return stop_block() +
           named_event(
               {{"type", "message_delta"}, {"delta", ending(reply)}, {"usage", usage_json(reply.usage)}}) +
           named_event({{"type", "message_stop"}});
  }

  std::string failure(const HttpError& error) override { return named_event(error_body(error)); }

 private:
  Json empty_message(const Usage& usage) const {
    return {{"id", random_id("msg_")},  {"type", "message"},         {"role", "assistant"},
            {"model", model_name_},     {"content", Json::array()},  {"stop_reason", nullptr},
            {"stop_sequence", nullptr}, {"usage", usage_json(usage)}};
  }

  Json ending(const ChatReply& reply) const {
    return {{"stop_reason", stop_reason(reply)},
            {"stop_sequence", reply.finish == ChatFinish::stop_string ? Json(reply.stop_string) : Json()}};
  }

  std::string_view stop_reason(const ChatReply& reply) const {
    if (reply.finish == ChatFinish::end_of_turn) return "end_turn";
    if (reply.finish == ChatFinish::stop_string) return "stop_sequence";
    if (reply.finish == ChatFinish::tool_calls) return "tool_use";
    return max_tokens_ && reply.usage.generated >= *max_tokens_ ? "max_tokens"
                                                                : "model_context_window_exceeded";
  }

  std::string start_block(const ReplyEvent& event) {
    open_ = event.kind;
    const Json block = event.kind == Kind::reasoning ? thinking_block("", "")
                       : event.kind == Kind::content ? text_block("")
                                                     : tool_block(event.id, event.text, Json::object());
    return named_event({{"type", "content_block_start"}, {"index", ++index_}, {"content_block", block}});
  }

  std::string block_delta(std::string_view type, std::string_view key, std::string_view text) const {
    return named_event(
        {{"type", "content_block_delta"}, {"index", index_}, {"delta", {{"type", type}, {key, text}}}});
  }

  std::string stop_block() const {
    if (!open_) return "";
    return (open_ == Kind::reasoning ? block_delta("signature_delta", "signature", kSignature) : "") +
           named_event({{"type", "content_block_stop"}, {"index", index_}});
  }

  std::string model_name_;
  std::optional<int> max_tokens_;
  std::optional<Kind> open_;  // the kind of event that started the latest block
  int index_ = -1;            // of that block
};

}  // namespace

std::unique_ptr<ChatWriter> make_writer(const Field& body, const ServedModel& model, const Request& request) {
  return std::make_unique<MessageWriter>(read_model_name(body, model), request.max_tokens);
}

Json error_body(const HttpError& error) {
  Json cause = error_json(error);
  cause["type"] = error_type(error.status);
  if (error.context_tokens > 0) {
    // There is no code for this: clients look for these words, and then shorten the chat.
    cause["message"] =
        fmt::format("prompt is too long: {} tokens > {} maximum", error.prompt_tokens, error.context_tokens);
  }
  return {{"type", "error"}, {"error", std::move(cause)}};
}

}  // namespace sluice::anthropic
