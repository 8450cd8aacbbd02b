#include "server/chat/adaptation.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <span>
#include <utility>

#include "engine/error.h"
#include "server/chat/argument_reader.h"
#include "server/chat/phrase.h"
#include "server/jinja/json.h"
#include "server/jinja/printing.h"

namespace sluice {
namespace {

using Messages = std::vector<ChatMessage>;

std::string joined(const std::string& first, std::string_view gap, const std::string& second) {
  return first.empty() || second.empty() ? first + second : fmt::format("{}{}{}", first, gap, second);
}

void append_paragraph(ChatMessage& message, const std::string& text) {
  message.content = joined(text_of(message.content), "\n\n", text);
}

// Some dialects have no ids. Their results come in the order of the calls.
void fill_in_ids(Messages& messages) {
  int count = 0;
  std::deque<std::string> unanswered;
  for (ChatMessage& message : messages) {
    if (message.role == ChatRole::assistant) unanswered.clear();
    for (ToolCall& call : message.tool_calls) {
      if (call.id.empty()) call.id = fmt::format("call{:05}", count++);
      unanswered.push_back(call.id);
    }
    if (message.role != ChatRole::tool || unanswered.empty()) continue;
    if (message.tool_call_id.empty()) message.tool_call_id = unanswered.front();
    unanswered.pop_front();
  }
}

// An id that the model wrote itself is the end of the one that Sluice gave out, and so comes back.
void shorten_id(std::string& id) {
  const std::string end = id.substr(id.size() - std::min(id.size(), kCallIdSize));
  const bool fits = end.size() == kCallIdSize &&
                    std::ranges::all_of(end, [](unsigned char byte) { return std::isalnum(byte) != 0; });
  id = fits ? end : fmt::format("{:016x}", std::hash<std::string>()(id)).substr(0, kCallIdSize);
}

void fit_calls(ChatMessage& message, const TemplateTraits& traits) {
  if (traits.needs_short_ids) {
    if (message.role == ChatRole::tool) shorten_id(message.tool_call_id);
    for (ToolCall& call : message.tool_calls) shorten_id(call.id);
  }
  if (message.tool_calls.empty()) return;
  const std::string text = text_of(message.content);
  const bool moves_text = traits.needs_one_preamble && !message.reasoning.empty();
  if (moves_text) message.reasoning = joined(message.reasoning, "\n\n", text);
  if (moves_text || text.empty()) message.content = std::monostate();
}

// A turn for each call, followed by its result.
Messages with_single_calls(Messages messages) {
  Messages out;
  for (auto message = messages.begin(); message != messages.end();) {
    const std::vector<ToolCall> calls = std::exchange(message->tool_calls, {});
    out.push_back(std::move(*message++));
    if (calls.empty()) continue;
    std::multimap<std::string, ChatMessage> results;
    for (; message != messages.end() && message->role == ChatRole::tool; ++message) {
      results.emplace(message->tool_call_id, *message);
    }
    for (const ToolCall& call : calls) {
      if (&call != calls.data()) out.push_back({.role = ChatRole::assistant, .content = ""});
      out.back().tool_calls = {call};
      if (auto result = results.extract(call.id)) out.push_back(std::move(result.mapped()));
    }
    for (auto& [id, result] : results) out.push_back(std::move(result));
  }
  return out;
}

std::string json_text(const jinja::Value& value) { return std::string(jinja::to_json(value, {}).view()); }

std::string written_arguments(const std::string& json, const ArgumentFormat& format) {
  if (!format.is_python() || !is_json(json)) return json;
  const jinja::Value arguments = jinja::parse_json(json);
  if (arguments.if_dict() == nullptr) return json;
  std::string text;
  for (const auto& [key, value] : arguments.dict().entries()) {
    const bool is_word = value.is<bool>() || value.is<jinja::None>();
    text = joined(
        text, ", ",
        fmt::format("{}={}", key.text().view(), is_word ? jinja::to_text(value).view() : json_text(value)));
  }
  return "(" + text + ")";
}

std::string written_calls(std::span<const ToolCall> calls, const CallFormat& format) {
  std::string text;
  for (const ToolCall& call : calls) {
    text += text.empty() ? format.openings.front() : format.between;
    text += call.name + format.after_name.front() + written_arguments(call.arguments, format.arguments);
  }
  text += format.closing;
  std::ranges::replace(text, kAnyNumber, '0');
  return text;
}

std::string tool_instructions(const std::string& tools, const TemplateTraits& traits) {
  std::string text;
  if (!traits.capabilities.supports_tools) {
    text = "# Tools\n\nYou can call these functions. Each is given with a JSON Schema of its arguments.\n\n";
    const jinja::Value list = jinja::parse_json(tools);
    for (const jinja::Value& tool : list.if_list()->items)
      text += json_text(*tool.dict().find("function")) + "\n";
    text += "\n";
  }
  const ToolCall example{.name = "function_name", .arguments = R"({"argument_name": "value"})"};
  return text + "To call a function, reply in exactly this form:\n\n" +
         written_calls({&example, 1}, traits.format.calls) +
         "\n\nIf you need no function, or already have its result, answer the user in plain words.";
}

void explain_tools(Conversation& conversation, const TemplateTraits& traits) {
  Messages& messages = conversation.messages;
  if (messages.empty() || !is_instruction(messages.front())) {
    messages.insert(messages.begin(), {.role = ChatRole::system, .content = ""});
  }
  append_paragraph(messages.front(), tool_instructions(conversation.tools, traits));
}

// Gives the message to the user. It joins its neighbours, since some templates insist that roles alternate.
// After a tool's result it joins that, since a new question would make many templates drop earlier thoughts.
template <typename Predicate>
Messages with_user_saying(Messages messages, Predicate is_reassigned) {
  Messages out;
  bool follows_reassigned = false;
  for (size_t i = 0; i < messages.size(); ++i) {
    ChatMessage& message = messages[i];
    const bool reassigned = is_reassigned(i, message);
    const bool follows_input = !out.empty() && (out.back().role == ChatRole::user ||
                                                (reassigned && out.back().role == ChatRole::tool));
    if (follows_input && (reassigned || (follows_reassigned && message.role == ChatRole::user))) {
      append_paragraph(out.back(), text_of(message.content));
    } else {
      out.push_back(reassigned ? ChatMessage{.content = std::move(message.content)} : std::move(message));
    }
    follows_reassigned = reassigned;
  }
  return out;
}

Messages with_calls_as_text(Messages messages, const TemplateTraits& traits) {
  const bool knows_results = traits.has_own_calls;
  for (ChatMessage& message : messages) {
    if (!message.tool_calls.empty()) {
      const std::string calls = written_calls(std::exchange(message.tool_calls, {}), traits.format.calls);
      message.content = joined(text_of(message.content), "\n", calls);
    } else if (message.role == ChatRole::tool && !knows_results) {
      message.content = fmt::format("<tool_response>\n{}\n</tool_response>", text_of(message.content));
    }
  }
  if (knows_results) return messages;
  return with_user_saying(std::move(messages),
                          [](size_t, const ChatMessage& message) { return message.role == ChatRole::tool; });
}

Messages with_instructions_in_place(Messages messages, bool supports_system_role) {
  const auto first_other = std::ranges::find_if_not(messages, is_instruction);
  if (first_other != messages.begin()) {
    std::string text;
    for (const ChatMessage& message : std::span(messages.begin(), first_other)) {
      text += (text.empty() ? "" : "\n\n") + text_of(message.content);
    }
    messages.front().content = std::move(text);
    messages.erase(messages.begin() + 1, first_other);
  }
  return with_user_saying(std::move(messages), [&](size_t index, const ChatMessage& message) {
    return is_instruction(message) && (index > 0 || !supports_system_role);
  });
}

}  // namespace

void adapt_to_template(Conversation& conversation, const TemplateTraits& traits) {
  const ChatCapabilities& can = traits.capabilities;
  Messages& messages = conversation.messages;
  fill_in_ids(messages);
  const bool shows_calls = traits.has_own_calls && can.supports_tool_calls;
  if (shows_calls && !can.supports_parallel_tool_calls) messages = with_single_calls(std::move(messages));
  for (ChatMessage& message : messages) fit_calls(message, traits);
  if (!shows_calls) messages = with_calls_as_text(std::move(messages), traits);
  if (has_tools(conversation) && !(traits.has_own_calls && can.supports_tools))
    explain_tools(conversation, traits);
  if (!traits.keeps_late_system || !can.supports_system_role) {
    messages = with_instructions_in_place(std::move(messages), can.supports_system_role);
  }
}

}  // namespace sluice
