#include "server/api/chat.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "engine/validation.h"
#include "server/api/chat_reply.h"
#include "server/chat/adaptation.h"
#include "server/chat/turn.h"
#include "server/text.h"

namespace sluice {
namespace {

using Mode = ToolChoice::Mode;

std::optional<bool> thinking_in(const std::string& variables) {
  const Field flag = Field::parse(variables.empty() ? "{}" : variables)["enable_thinking"];
  return flag.is_boolean() ? std::optional(flag.boolean()) : std::nullopt;
}

// Settles whether the model thinks, and tells the template. An effort alone does not override the flags.
void settle_thinking(Chat& chat, const ServingOptions& options) {
  std::string& variables = chat.conversation.template_variables;
  const std::string& effort = chat.reasoning_effort;
  if (const std::optional<bool> given = thinking_in(variables)) chat.thinking = given;
  if (!chat.thinking && effort == "none") chat.thinking = false;
  if (!chat.thinking) chat.thinking = thinking_in(options.template_variables);
  if (!chat.thinking && !effort.empty()) chat.thinking = true;

  std::string settled = options.template_variables;
  if (chat.thinking) {
    // A few templates know only the second name.
    settled = merge_json_objects(fmt::format(R"({{"thinking": {}}})", *chat.thinking), settled);
    settled = merge_json_objects(settled, fmt::format(R"({{"enable_thinking": {}}})", *chat.thinking));
  }
  if (!effort.empty() && effort != "none") {
    settled = merge_json_objects(settled, fmt::format(R"({{"reasoning_effort": {}}})", json_quoted(effort)));
  }
  variables = merge_json_objects(settled, variables);
}

// Whether the final message is plainly not the start of the call or the JSON that is asked for. An agent
// often sends a finished answer back, to have it put into a structure.
bool is_finished_turn(const Chat& chat) {
  const MessageContent& content = chat.conversation.messages.back().content;
  std::string_view text;
  if (const auto* whole = std::get_if<std::string>(&content)) text = trim(*whole);
  if (const auto* parts = std::get_if<TextParts>(&content); parts != nullptr && !parts->empty())
    text = trim(parts->front());
  if (text.empty() || text.front() == '<') return false;  // a marker may begin thoughts or a call
  if (chat.tool_choice.mode == Mode::required) return true;
  return chat.output_schema && text.find_first_of("{[\"") != 0;
}

// Applies the flags, and adapts the conversation to the template.
void settle(Chat& chat, const ServedModel& model) {
  const ServingOptions& options = model.options();
  Conversation& conversation = chat.conversation;
  std::vector<ChatMessage>& messages = conversation.messages;
  if (messages.empty()) throw HttpError(400, "there are no messages", "invalid_value", "messages");
  settle_thinking(chat, options);

  const bool can_continue = messages.back().role == ChatRole::assistant && messages.back().tool_calls.empty();
  if (conversation.continue_final_message && !can_continue) {
    throw HttpError(400, "only an assistant's message without tool calls can be continued", "invalid_value",
                    "continue_final_message");
  }
  conversation.continue_final_message |= can_continue && conversation.add_generation_prompt &&
                                         options.prefill_assistant && !is_finished_turn(chat);
  if (!options.system_prompt.empty() && !is_instruction(messages.front())) {
    messages.insert(messages.begin(), {.role = ChatRole::system, .content = options.system_prompt});
  }
  adapt_to_template(conversation, model.require_chat_template().traits_for(conversation));
}

Turn open_settled_turn(const ServedModel& model, const Chat& chat) {
  return open_turn(model.require_chat_template(), chat.conversation, chat.thinking.value_or(true));
}

std::vector<Token> tokens_of(const ServedModel& model, const PromptText& prompt) {
  return model.tokenizer().encode(prompt, kAsPrompt);
}

std::vector<Tool> callable_tools(const Chat& chat) {
  const auto& [mode, name] = chat.tool_choice;
  std::vector<Tool> tools;
  if (mode != Mode::none && has_tools(chat.conversation)) {
    for (const Field& tool :
         Field::parse(fmt::format(R"({{"tools":{}}})", chat.conversation.tools))["tools"].items()) {
      const Field function = tool["function"];
      if (function["name"].string().empty()) function["name"].reject("must not be empty");
      if (!name.empty() && function["name"].string() != name) continue;
      const Field schema = function["parameters"];
      tools.push_back({function["name"].string(), schema ? schema.object_text() : R"({"properties": {}})"});
    }
  }
  if (mode == Mode::required && tools.empty()) {
    const std::string problem =
        name.empty() ? "needs 'tools'" : fmt::format("names '{:.100}', which is not among the tools", name);
    throw HttpError(400, "'tool_choice' " + problem, "invalid_value", "tool_choice");
  }
  return tools;
}

// The token that ends a reply prints nothing, so a marker ends where one comes.
ReplyFormat without_end_tokens(ReplyFormat format, const Tokenizer& tokenizer) {
  for (const Token token : tokenizer.end_tokens()) {
    const std::string_view piece = tokenizer.piece(token);
    for (std::string* closing : {&format.calls.closing, &format.content.closing}) {
      if (!piece.empty()) closing->resize(std::min(closing->find(piece), closing->size()));
    }
  }
  return format;
}

// Control tokens print nothing, unless they are the format's markers.
void preserve_markers(const ReplyFormat& format, const Tokenizer& tokenizer, Request& request) {
  for (const Token token : tokenizer.encode(all_phrases(format))) {
    if (tokenizer.is_control(token) && !tokenizer.ends_generation(token))
      request.preserved_tokens.push_back(token);
  }
}

// A model that sees tools but may not call them would otherwise write a call as text.
void ban_call_markers(const ReplyFormat& format, const Tokenizer& tokenizer, Request& request) {
  for (const std::string& opening : format.calls.openings) {
    const std::string_view marker = call_marker(format, opening);
    for (const Token token : tokenizer.encode(marker)) {
      if (tokenizer.piece(token) != marker) continue;
      request.sampling.logit_bias.push_back({token, -std::numeric_limits<float>::infinity()});
    }
  }
}

std::optional<ThinkingBudget> thinking_budget(const ServedModel& model, const Chat& chat, const Turn& turn,
                                              const ThinkingFormat& format) {
  const int tokens =
      chat.thinking == false ? 0 : chat.thinking_budget.value_or(model.options().thinking_budget);
  if (tokens < 0) return std::nullopt;
  if (turn.thinking == Turn::Thinking::over && !turn.lead.empty()) return std::nullopt;
  const std::string_view closing = trim(format.closing);
  return ThinkingBudget{
      .tokens = tokens,
      .opening = std::string(turn.thinking == Turn::Thinking::open ? "" : trim(format.opening)),
      .closing = std::string(closing),
      .closing_tokens =
          model.tokenizer().encode(format.closing.substr(0, format.closing.find(closing) + closing.size()))};
}

ReplyDemands demands_of(const Chat& chat, std::vector<Tool> tools, const Turn& turn,
                        const ThinkingFormat& format) {
  const bool may_begin =
      turn.thinking == Turn::Thinking::not_begun && chat.thinking.value_or(format.expected);
  return {.tools = std::move(tools),
          .must_call = chat.tool_choice.mode == Mode::required,
          .parallel_calls = chat.tool_choice.name.empty() && chat.parallel_tool_calls.value_or(true),
          .content_schema = chat.output_schema,
          .may_think = may_begin || turn.thinking == Turn::Thinking::open};
}

// The request's own grammar holds all of its reply, and leaves no room for calls or thoughts.
void settle_constraint(Chat& chat, const std::vector<Tool>& tools, const ServedModel& model,
                       Request& request) {
  if (chat.output_schema) request.constraint = {};
  if (!request.constraint.grammar) {
    const std::string& fallback = model.options().json_schema;
    if (!chat.output_schema && !fallback.empty()) chat.output_schema = OutputSchema{fallback};
    return;
  }
  if (!tools.empty())
    throw HttpError(400, "'grammar' cannot be used with 'tools'", "invalid_value", "grammar");
  chat.thinking = false;
}

// Tells the engine what the reply may be, and gives back how to read it.
ReplySyntax shape_reply(const Call& call, const Chat& chat, std::vector<Tool> tools, const Turn& turn,
                        Request& request) {
  const ServedModel& model = call.model;
  const Tokenizer& tokenizer = model.tokenizer();
  const TemplateTraits& traits = model.require_chat_template().traits_for(chat.conversation);
  ReplyFormat format = without_end_tokens(traits.format, tokenizer);
  preserve_markers(format, tokenizer, request);
  if (tools.empty() && has_tools(chat.conversation)) ban_call_markers(format, tokenizer, request);

  ReplyRules rules =
      make_reply_rules(format, demands_of(chat, std::move(tools), turn, format.thinking), call.key_number);
  if (!request.constraint.grammar) {
    request.constraint = {.grammar = rules.grammar};
    request.thinking_budget = thinking_budget(model, chat, turn, format.thinking);
  }
  request.constraint.prefill = turn.lead;
  const bool separate = chat.separate_reasoning.value_or(model.options().separate_reasoning);
  return {.format = std::move(format),
          .tools = std::move(rules.tools),
          .grammar = rules.grammar,
          .keeps_thinking_markers = !separate,
          .drops_leading_space = chat.output_schema.has_value()};
}

void report_template_miss(const ServedModel& model, Chat chat, const PromptText& prompt,
                          const std::vector<Token>& tokens, HttpResponse& response) {
  const std::optional<PromptText> earlier = rewritten_prompt(
      model.require_chat_template(), std::move(chat.conversation), chat.thinking.value_or(true), prompt);
  if (!earlier) return;
  const auto position = std::ranges::mismatch(tokens, tokens_of(model, *earlier)).in1 - tokens.begin();
  spdlog::info("the template rewrote the chat from token {} of {}, so the cache stops there", position,
               tokens.size());
  response.headers.emplace("X-Template-Cache-Miss", std::to_string(position));
}

}  // namespace

HttpResponse generate_chat(const Call& call, ChatOrder order) {
  const ServedModel& model = call.model;
  Chat& chat = order.chat;
  Request& request = order.order.request;
  validate_stops(request.stop);
  std::vector<Tool> tools = callable_tools(chat);
  settle_constraint(chat, tools, model, request);
  settle(chat, model);
  const Turn turn = open_settled_turn(model, chat);
  const std::vector<Token> prompt = request.prompt = tokens_of(model, turn.prompt);

  ChatReading reading{.syntax = shape_reply(call, chat, std::move(tools), turn, request),
                      .lead = turn.lead,
                      .stop = std::exchange(request.stop, {}),
                      .prompt_tokens = static_cast<int>(prompt.size())};
  order.order.writer = make_chat_reader(std::move(reading), std::move(order.writer));
  HttpResponse response = generate(call, std::move(order.order));
  // This renders the chat again, so it waits until the engine has its work.
  report_template_miss(model, std::move(chat), turn.prompt, prompt, response);
  return response;
}

PromptText chat_prompt(const ServedModel& model, Chat chat) {
  settle(chat, model);
  return open_settled_turn(model, chat).prompt;
}

std::vector<Token> chat_prompt_tokens(const ServedModel& model, Chat chat) {
  return tokens_of(model, chat_prompt(model, std::move(chat)));
}

}  // namespace sluice
