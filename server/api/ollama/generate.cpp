// POST /api/chat and POST /api/generate
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "server/api/chat_parts.h"
#include "server/api/infill.h"
#include "server/api/ollama/routes.h"
#include "server/api/ollama/writer.h"
#include "server/api/request_fields.h"
#include "server/api/schema_fields.h"

namespace sluice::ollama {
namespace {

std::string text_or_empty(const Field& field) { return field ? field.string() : ""; }

void refuse_images(const Field& holder) {
  if (holder["images"].size() > 0) holder["images"].unsupported("image input");
}

// The options that shape a reply have llama-server's names, but for these two.
Field translate_options(const Field& options, const ServedModel& model) {
  int length = 0;
  int window = 0;
  options["num_predict"].read(length);
  options["repeat_last_n"].read(window);
  const std::string changes =
      fmt::format(R"({{"n_predict":{}{}}})", length > 0 ? length : -1,
                  window == -1 ? fmt::format(R"(,"repeat_last_n":{})", model.context_tokens()) : "");
  return Field::parse(R"({"options":)" + merge_json_objects(read_object(options), changes) + "}")["options"];
}

Order read_ollama_order(const Field& body, const ServedModel& model, std::string prompt_field) {
  Order order = read_order(translate_options(body["options"], model), model);
  order.prompt_field = std::move(prompt_field);
  order.stream_type = "application/x-ndjson";
  order.stream = !body["stream"] || body["stream"].boolean();
  order.request.logprobs =
      read_top_logprobs(body["top_logprobs"], body["logprobs"] && body["logprobs"].boolean());
  return order;
}

std::optional<OutputSchema> read_format(const Field& format) {
  if (!format.is_string()) return read_schema(format);
  if (format.string().empty()) return std::nullopt;
  if (format.string() != "json") format.expected("\"json\" or a JSON Schema");
  return any_object_schema();
}

Chat read_chat(const Field& body, std::vector<ChatMessage> messages) {
  Chat chat{.conversation = {.messages = std::move(messages)}};
  chat.output_schema = read_format(body["format"]);
  if (const Field think = body["think"]; think.is_string()) {
    chat.reasoning_effort = think.string();
    chat.thinking = think.string() != "none";
  } else if (think) {
    chat.thinking = think.boolean();
  }
  return chat;
}

// Most clients send no ids, and some templates need them: a result answers the oldest call that has none.
std::vector<ChatMessage> read_messages(const Field& messages) {
  Transcript transcript;
  std::deque<std::string> unanswered;
  int call_count = 0;
  for (const Field& message : messages.items()) {
    refuse_images(message);
    const std::optional<ChatRole> role = chat_role_named(message["role"].string());
    if (!role) message["role"].expected("system, user, assistant or tool");
    std::string content = text_or_empty(message["content"]);
    if (role == ChatRole::tool) {
      std::string id = unanswered.empty() ? "" : unanswered.front();
      if (!unanswered.empty()) unanswered.pop_front();
      message["tool_call_id"].read(id);
      transcript.add_result(id, std::move(content));
      continue;
    }
    unanswered.clear();
    if (!content.empty() || message["tool_calls"].size() == 0) transcript.add_text(*role, content);
    if (role != ChatRole::assistant) continue;
    transcript.add_reasoning(text_or_empty(message["thinking"]));
    for (const Field& field : message["tool_calls"].items()) {
      const Field arguments = field["function"]["arguments"];
      ToolCall call{.id = fmt::format("call{:05}", call_count++),
                    .name = read_name(field["function"]["name"]),
                    .arguments = arguments ? arguments.object_text() : "{}"};
      field["id"].read(call.id);
      unanswered.push_back(call.id);
      transcript.add_call(std::move(call));
    }
  }
  return transcript.take();
}

std::string read_tools(const Field& tools) {
  ToolList list;
  for (const Field& tool : tools.items()) {
    const Field function = tool["function"];
    list.add(read_name(function["name"]), text_or_empty(function["description"]),
             read_object(function["parameters"]));
  }
  return list.json();
}

void refuse_unbuilt_parts(const Field& body) {
  refuse_images(body);
  if (!text_or_empty(body["template"]).empty()) body["template"].unsupported("a Go template");
  if (body["context"].size() > 0) body["context"].reject("cannot be used: send the history to /api/chat");
}

}  // namespace

HttpResponse chat(const Call& call) {
  const Field body = call.body();
  auto writer = std::make_unique<LineWriter>(Shape::message, requested_model(body, call.model));
  if (body["messages"].size() == 0) return writer->loaded();
  Chat chat = read_chat(body, read_messages(body["messages"]));
  chat.conversation.tools = read_tools(body["tools"]);
  return generate_chat(call,
                       {read_ollama_order(body, call.model, "messages"), std::move(chat), std::move(writer)});
}

HttpResponse generate(const Call& call) {
  const Field body = call.body();
  auto writer = std::make_unique<LineWriter>(Shape::response, requested_model(body, call.model));
  refuse_unbuilt_parts(body);
  const std::string prompt = text_or_empty(body["prompt"]);
  const std::string suffix = text_or_empty(body["suffix"]);
  const std::string system = text_or_empty(body["system"]);
  const bool raw = body["raw"] && body["raw"].boolean();
  if (prompt.empty() && suffix.empty()) return writer->loaded();
  if (raw && !system.empty()) body["system"].reject("cannot be used with 'raw'");

  Order order = read_ollama_order(body, call.model, "prompt");
  if (!raw && suffix.empty()) {
    Transcript transcript;
    if (!system.empty()) transcript.add_text(ChatRole::system, system);
    transcript.add_text(ChatRole::user, prompt);
    return generate_chat(call, {std::move(order), read_chat(body, transcript.take()), std::move(writer)});
  }
  if (!raw && !can_infill(call.model)) body["suffix"].reject("needs a model that can fill in the middle");
  order.request.prompt = raw ? call.model.tokenizer().encode(prompt, kAsPrompt)
                             : infill_prompt(call.model, {.prefix = prompt, .suffix = suffix});
  hold_to_schema(read_format(body["format"]), call.model, order.request);
  order.writer = plain_text_writer(std::move(writer));
  return sluice::generate(call, std::move(order));
}

}  // namespace sluice::ollama
