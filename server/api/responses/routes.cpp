// OpenAI's Responses API. Nothing is stored, so each request carries its whole history.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "server/api/dialect.h"
#include "server/api/openai/conversation_fields.h"
#include "server/api/openai/routes.h"
#include "server/api/openai/sampling.h"
#include "server/api/request_fields.h"
#include "server/api/responses/tools.h"
#include "server/api/responses/writer.h"
#include "server/api/schema_fields.h"

namespace sluice::responses {
namespace {

enum class OtherParts : uint8_t { refused, replaced };

std::string read_text(const Field& content, OtherParts others) {
  if (content.is_string()) return content.string();
  if (!content.is_array()) content.expected("a string or an array of parts");
  std::string text;
  for (const Field& part : content.items()) {
    const std::string& type = part["type"].string();
    if (type.ends_with("text") || type == "refusal") {
      append_line(text, part[type == "refusal" ? "refusal" : "text"].string());
    } else if (others == OtherParts::replaced) {
      append_line(text, placeholder_for(type));
    } else {
      part.unsupported(fmt::format("content of type '{:.40}'", type));
    }
  }
  return text;
}

void read_item(const Field& item, Transcript& transcript) {
  std::string type = "message";
  item["type"].read(type);
  if (type == "message") {
    const std::optional<ChatRole> role = chat_role_named(item["role"].string());
    if (!role || role == ChatRole::tool) item["role"].expected("system, developer, user or assistant");
    transcript.add_text(*role, read_text(item["content"], OtherParts::refused));
  } else if (type == "reasoning") {
    // Some clients keep only a summary.
    const Field parts = item["content"].size() > 0 ? item["content"] : item["summary"];
    if (parts) transcript.add_reasoning(read_text(parts, OtherParts::refused));
  } else if (type == "function_call" || type == "custom_tool_call") {
    transcript.add_call({.id = item["call_id"].string(),
                         .name = function_name(item),
                         .arguments = type == "function_call" ? item["arguments"].string()
                                                              : custom_arguments(item["input"].string())});
  } else if (type == "function_call_output" || type == "custom_tool_call_output") {
    std::string call_id;
    item["call_id"].read(call_id);
    transcript.add_result(call_id, read_text(item["output"], OtherParts::replaced));
  } else if (type != "additional_tools") {
    item.unsupported(fmt::format("an item of type '{:.40}'", type));
  }
}

std::vector<ChatMessage> read_messages(const Field& body) {
  Transcript transcript;
  if (const Field instructions = body["instructions"]; instructions && !instructions.string().empty()) {
    transcript.add_text(ChatRole::system, instructions.string());
  }
  const Field input = body["input"];
  if (input.is_string()) {
    transcript.add_text(ChatRole::user, input.string());
  } else {
    if (!input.is_array()) input.expected("a string or an array of items");
    for (const Field& item : input.items()) read_item(item, transcript);
  }
  std::vector<ChatMessage> messages = transcript.take();
  if (messages.empty()) input.reject("must hold a message");
  return messages;
}

void refuse_stored_state(const Field& body) {
  for (const char* name : {"previous_response_id", "conversation", "prompt"}) {
    if (body[name])
      body[name].reject("cannot be used, as nothing is stored: send the whole history in 'input'");
  }
  if (const Field background = body["background"]; background && background.boolean()) {
    background.unsupported("a response that is fetched later");
  }
}

Chat read_chat(const Field& body, const Tools& tools) {
  refuse_stored_state(body);
  Chat chat{.conversation = {.messages = read_messages(body),
                             .tools = tools.list().json(),
                             .template_variables = read_object(body["chat_template_kwargs"])},
            .tool_choice = tools.choice()};
  if (const Field parallel = body["parallel_tool_calls"]) chat.parallel_tool_calls = parallel.boolean();
  chat.output_schema = read_response_format(body["text"]["format"]);
  body["reasoning"]["effort"].read(chat.reasoning_effort);
  return chat;
}

bool includes(const Field& body, std::string_view what) {
  return std::ranges::any_of(body["include"].items(),
                             [&](const Field& item) { return item.string() == what; });
}

HttpResponse create(const Call& call) {
  const Field body = call.body();
  const auto tools = std::make_shared<const Tools>(body);
  ChatOrder order{.order = read_order(body, call.model), .chat = read_chat(body, *tools)};
  Request& request = order.order.request;
  openai::follow_openai_sampling(body, call.model, request.sampling);
  if (const Field length = body["max_output_tokens"]) {
    request.max_tokens = length.integer_within(1, std::numeric_limits<int>::max());
  }
  request.logprobs = read_top_logprobs(body["top_logprobs"], includes(body, "message.output_text.logprobs"));
  order.order.prompt_field = "input";
  order.writer = make_writer(body, call.model, request, tools);
  return tools->list().report_skipped(generate_chat(call, std::move(order)));
}

HttpResponse token_count(const Call& call, Chat chat) {
  return {.body = fmt::format(R"({{"object":"response.input_tokens","input_tokens":{}}})",
                              chat_prompt_tokens(call.model, std::move(chat)).size())};
}

HttpResponse input_tokens(const Call& call) {
  const Field body = call.body();
  return token_count(call, read_chat(body, Tools(body)));
}

HttpResponse chat_input_tokens(const Call& call) { return token_count(call, openai::read_chat(call.body())); }

}  // namespace
}  // namespace sluice::responses

const sluice::Dialect& sluice::responses_dialect() {
  using namespace responses;
  static const Dialect kDialect = {
      .routes =
          {
              {"POST", "/v1/responses", create},
              {"POST", "/responses", create},
              {"POST", "/v1/responses/input_tokens", input_tokens},
              {"POST", "/responses/input_tokens", input_tokens},
              {"POST", "/v1/chat/completions/input_tokens", chat_input_tokens},
              {"POST", "/chat/completions/input_tokens", chat_input_tokens},
          },
      .error_body = openai::error_body,
  };
  return kDialect;
}
