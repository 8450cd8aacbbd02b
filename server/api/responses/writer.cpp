#include "server/api/responses/writer.h"

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/api/openai/routes.h"
#include "server/api/reply_fields.h"

namespace sluice::responses {
namespace {

// How one type of output item is spelled.
struct ItemType {
  std::string_view name;
  std::string_view id_prefix;
  std::string_view events;    // what its delta and done events are named after
  std::string_view text_key;  // in its part if it has one, or else in the item
  bool has_part;
};

constexpr ItemType kReasoning{"reasoning", "rs_", "reasoning_text", "text", true};
constexpr ItemType kMessage{"message", "msg_", "output_text", "text", true};
constexpr ItemType kFunctionCall{"function_call", "fc_", "function_call_arguments", "arguments", false};
constexpr ItemType kCustomCall{"custom_tool_call", "ctc_", "custom_tool_call_input", "input", false};

struct Item {
  const ItemType* type = nullptr;
  std::string id{};
  std::string_view status = "in_progress";
  std::string text{};
  std::vector<Logprobs> logprobs{};  // of a message
  std::string call_id{};
  ToolName tool{};
};

Json part_json(const Item& item) {
  Json part = {{"type", item.type->events}, {"text", item.text}};
  if (item.type != &kMessage) return part;
  part["annotations"] = Json::array();
  part["logprobs"] = logprobs_json(item.logprobs);
  return part;
}

Json item_json(const Item& item) {
  Json json = {{"type", item.type->name}, {"id", item.id}, {"status", item.status}};
  if (item.type == &kMessage) json["role"] = "assistant";
  if (item.type == &kReasoning) json["summary"] = Json::array();
  if (item.type->has_part) {
    json["content"] = item.text.empty() ? Json::array() : Json::array({part_json(item)});
    return json;
  }
  json["call_id"] = item.call_id;
  json["name"] = item.tool.name;
  if (!item.tool.group.empty()) json["namespace"] = item.tool.group;
  json[item.type->text_key] = item.text;
  return json;
}

// What every snapshot of the response has, most of it repeated from the request.
Json settings_json(const Field& body, const ServedModel& model, const Request& request, const Tools& tools) {
  const auto repeated = [](const Field& field, const Json& otherwise) {
    return !field ? otherwise : field.is_string() ? Json(field.string()) : parse_object(field.object_text());
  };
  const Field parallel = body["parallel_tool_calls"];
  return {{"id", random_id("resp_")},
          {"object", "response"},
          {"created_at", std::time(nullptr)},
          {"model", read_model_name(body, model)},
          {"error", nullptr},
          {"incomplete_details", nullptr},
          {"instructions", repeated(body["instructions"], nullptr)},
          {"max_output_tokens", request.max_tokens ? Json(*request.max_tokens) : Json()},
          {"metadata", repeated(body["metadata"], Json::object())},
          {"parallel_tool_calls", !parallel || parallel.boolean()},
          {"reasoning", repeated(body["reasoning"], nullptr)},
          {"store", false},
          {"temperature", request.sampling.temperature},
          {"text", repeated(body["text"], {{"format", {{"type", "text"}}}})},
          {"tool_choice", repeated(body["tool_choice"], "auto")},
          {"tools", tools.accepted()},
          {"top_p", request.sampling.top_p},
          {"truncation", "disabled"}};
}

std::string_view status_of(const ChatReply& reply) {
  return reply.finish == ChatFinish::length ? "incomplete" : "completed";
}

class ResponseWriter : public ChatWriter {
 public:
  ResponseWriter(Json settings, Tokenizer tokenizer, std::shared_ptr<const Tools> tools)
      : settings_(std::move(settings)), tokenizer_(std::move(tokenizer)), tools_(std::move(tools)) {}

  // The items are those that a stream would have built.
  std::string whole(std::span<const ChatReply> replies) override {
    using Kind = ReplyEvent::Kind;
    const ChatReply& reply = replies.front();
    hold(reply.logprobs);
    if (!reply.reasoning.empty()) write({Kind::reasoning, reply.reasoning});
    if (!reply.content.empty()) write({Kind::content, reply.content});
    for (const ToolCall& call : reply.tool_calls) {
      write({.kind = Kind::call, .text = call.name, .id = call.id});
      write({Kind::arguments, call.arguments});
    }
    close_item(status_of(reply));
    return to_text(finished(reply));
  }

  std::string opening(int /*prompt_tokens*/) override {
    streaming_ = true;
    send("response.created", {{"response", snapshot("in_progress")}});
    return heartbeat();
  }

  std::string delta(const ChatDelta& delta) override {
    hold(delta.logprobs);
    for (const ReplyEvent& event : delta.events) write(event);
    return std::exchange(frames_, "");
  }

  // The specification has no event for this, and some SDKs fail on a frame that is only a comment.
  std::string heartbeat() override {
    send("response.in_progress", {{"response", snapshot("in_progress")}});
    return std::exchange(frames_, "");
  }

  std::string closing(std::span<const ChatReply> replies) override {
    const ChatReply& reply = replies.front();
    close_item(status_of(reply));
    send(fmt::format("response.{}", status_of(reply)), {{"response", finished(reply)}});
    return std::exchange(frames_, "");
  }

  std::string failure(const HttpError& error) override {
    // The specification has the members in the event, while OpenAI's SDKs raise only if it has `error`.
    Json cause = openai::error_body(error);
    cause.update({{"code", "server_error"}, {"message", error.what()}, {"param", nullptr}});
    send("error", cause);
    Json response = snapshot("failed");
    response["error"] = {{"code", "server_error"}, {"message", error.what()}};
    send("response.failed", {{"response", std::move(response)}});
    return std::exchange(frames_, "");
  }

 private:
  // Keeps tokens until their text comes.
  void hold(const std::vector<Logprobs>& tokens) {
    std::ranges::copy(printed_tokens(tokens), std::back_inserter(held_logprobs_));
  }

  void write(const ReplyEvent& event) {
    if (event.kind == ReplyEvent::Kind::call) {
      const ToolName tool = tools_->client_name(event.text);
      open_item({.type = tool.custom ? &kCustomCall : &kFunctionCall, .call_id = event.id, .tool = tool});
      return;
    }
    if (event.kind != ReplyEvent::Kind::arguments) {
      const ItemType* type = event.kind == ReplyEvent::Kind::reasoning ? &kReasoning : &kMessage;
      if (items_.empty() || items_.back().type != type) open_item({.type = type});
    }
    if (items_.back().type == &kCustomCall) {
      custom_arguments_ += event.text;  // its input is known only when they are whole
    } else {
      extend_item(event.text);
    }
  }

  void open_item(Item opened) {
    close_item("completed");
    Item& item = items_.emplace_back(std::move(opened));
    item.id = random_id(item.type->id_prefix);
    send("response.output_item.added", {{"output_index", items_.size() - 1}, {"item", item_json(item)}});
    if (item.type->has_part) send_within_item("content_part", "added", {{"part", part_json(item)}});
  }

  void extend_item(const std::string& text) {
    Item& item = items_.back();
    item.text += text;
    Json members = {{"delta", text}};
    if (item.type == &kMessage) {
      members["logprobs"] = logprobs_json(held_logprobs_);
      std::ranges::copy(std::exchange(held_logprobs_, {}), std::back_inserter(item.logprobs));
    }
    send_within_item(item.type->events, "delta", std::move(members));
  }

  void close_item(std::string_view status) {
    if (items_.empty()) return;
    Item& item = items_.back();
    if (item.type == &kCustomCall) extend_item(custom_input(std::exchange(custom_arguments_, "")));
    item.status = status;
    Json members = {{item.type->text_key, item.text}};
    if (item.type == &kMessage) members["logprobs"] = logprobs_json(item.logprobs);
    if (item.type == &kFunctionCall) members["name"] = item.tool.name;
    send_within_item(item.type->events, "done", std::move(members));
    if (item.type->has_part) send_within_item("content_part", "done", {{"part", part_json(item)}});
    send("response.output_item.done", {{"output_index", items_.size() - 1}, {"item", item_json(item)}});
  }

  void send_within_item(std::string_view subject, std::string_view stage, Json members) {
    members["item_id"] = items_.back().id;
    members["output_index"] = items_.size() - 1;
    if (items_.back().type->has_part) members["content_index"] = 0;
    send(fmt::format("response.{}.{}", subject, stage), members);
  }

  void send(std::string_view type, const Json& members) {
    if (!streaming_) return;
    Json event = {{"type", type}, {"sequence_number", events_sent_++}};
    event.update(members);
    frames_ += named_event(event);
  }

  Json snapshot(std::string_view status) const {
    Json output = Json::array();
    for (const Item& item : items_) output.push_back(item_json(item));
    Json response = settings_;
    response["status"] = status;
    response["output"] = std::move(output);
    return response;
  }

  Json finished(const ChatReply& reply) const {
    Json response = snapshot(status_of(reply));
    if (reply.finish == ChatFinish::length) {
      response["incomplete_details"] = {{"reason", "max_output_tokens"}};
    } else {
      response["completed_at"] = std::time(nullptr);
    }
    const Usage& usage = reply.usage;
    const int thought = std::min<int>(std::ssize(tokenizer_.encode(reply.reasoning, {})), usage.generated);
    response["usage"] = {
        {"input_tokens", usage.prompt},
        {"input_tokens_details", {{"cached_tokens", usage.cached}, {"cache_write_tokens", 0}}},
        {"output_tokens", usage.generated},
        {"output_tokens_details", {{"reasoning_tokens", thought}}},
        {"total_tokens", usage.prompt + usage.generated}};
    response["timings"] = timings_json(usage);
    return response;
  }

  Json settings_;
  Tokenizer tokenizer_;
  std::shared_ptr<const Tools> tools_;

  std::vector<Item> items_;  // all but the last are done
  std::string custom_arguments_;
  std::vector<Logprobs> held_logprobs_;

  bool streaming_ = false;
  int events_sent_ = 0;
  std::string frames_;  // not yet handed over
};

}  // namespace

std::unique_ptr<ChatWriter> make_writer(const Field& body, const ServedModel& model, const Request& request,
                                        std::shared_ptr<const Tools> tools) {
  Json settings = settings_json(body, model, request, *tools);
  return std::make_unique<ResponseWriter>(std::move(settings), model.tokenizer(), std::move(tools));
}

}  // namespace sluice::responses
