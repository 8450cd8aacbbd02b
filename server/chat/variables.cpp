#include "server/chat/variables.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>

#include "engine/error.h"
#include "server/jinja/json.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice {
namespace {

using jinja::Dict;
using jinja::make_object;
using jinja::Text;
using jinja::Value;

Text untrusted(std::string_view text) { return Text(text, jinja::Origin::untrusted); }

// The size of the thinking or tool-call marker that the text begins with, or 0. Such a marker is one word
// in brackets, such as </think>, [TOOL_CALLS] or <｜tool▁call▁end｜>, so it can hide no other.
size_t own_marker_size(std::string_view text) {
  const size_t end = jinja::skip_while(text, 1, [](char32_t code) {
    return jinja::is_word(code) || std::u32string_view(U"/:|｜▁").find(code) != std::u32string_view::npos;
  });
  if (!text.substr(end).starts_with(text[0] == '<' ? '>' : ']')) return 0;
  std::string word(text.substr(0, end));
  std::ranges::transform(word, word.begin(), [](unsigned char byte) { return std::tolower(byte); });
  for (const std::string_view topic : {"think", "tool_call", "tool▁call"}) {
    if (word.find(topic) != std::string::npos) return end + 1;
  }
  return 0;
}

Value content_of(const ChatMessage& message, const TemplateHabits& habits) {
  const auto to_text = message.role == ChatRole::assistant ? assistant_text : untrusted;
  std::vector<Value> texts;
  const auto* parts = std::get_if<TextParts>(&message.content);
  if (const auto* whole = std::get_if<std::string>(&message.content)) texts.emplace_back(to_text(*whole));
  if (parts != nullptr) std::ranges::transform(*parts, std::back_inserter(texts), to_text);
  if (!habits.needs_parts && (parts == nullptr || !habits.takes_parts[static_cast<size_t>(message.role)])) {
    return jinja::join(texts, texts.size() > 1 ? untrusted("\n") : Text());
  }
  for (Value& text : texts) {
    auto part = make_object<Dict>();
    part->set("type", Text("text"));
    part->set("text", text);
    text = part;
  }
  return jinja::make_list(std::move(texts));
}

// A model may have written arguments that are not JSON. They stay text, so that the chat can go on.
Value arguments_of(const ToolCall& call, const TemplateHabits& habits) {
  if (habits.needs_argument_text) return untrusted(call.arguments);
  try {
    return jinja::parse_json(call.arguments.empty() ? "{}" : call.arguments);
  } catch (const InputError&) {
    return untrusted(call.arguments);
  }
}

Value calls_of(const ChatMessage& message, const TemplateHabits& habits) {
  std::vector<Value> calls;
  for (const ToolCall& call : message.tool_calls) {
    auto function = make_object<Dict>();
    function->set("name", untrusted(call.name));
    function->set("arguments", arguments_of(call, habits));
    auto entry = make_object<Dict>();
    if (!call.id.empty()) entry->set("id", untrusted(call.id));
    entry->set("type", Text("function"));
    entry->set("function", function);
    jinja::push(calls, entry);
  }
  return jinja::make_list(std::move(calls));
}

Value message_value(const ChatMessage& message, const TemplateHabits& habits) {
  using NullContent = TemplateHabits::NullContent;
  auto entry = make_object<Dict>();
  entry->set("role",
             Text(message.role == ChatRole::developer ? habits.developer_role : name_of(message.role)));
  const bool only_calls =
      std::holds_alternative<std::monostate>(message.content) && !message.tool_calls.empty();
  if (!only_calls || habits.null_content == NullContent::empty) {
    entry->set("content", content_of(message, habits));
  } else if (habits.null_content == NullContent::none) {
    entry->set("content", jinja::None{});
  }
  if (!message.reasoning.empty()) entry->set(habits.reasoning_key, untrusted(message.reasoning));
  if (!message.tool_calls.empty()) entry->set("tool_calls", calls_of(message, habits));
  if (!message.tool_call_id.empty()) entry->set("tool_call_id", untrusted(message.tool_call_id));
  if (!message.name.empty()) entry->set("name", untrusted(message.name));
  return entry;
}

// `empty` is "[]" or "{}": both the default and the type that is wanted.
Value parse_field(std::string_view field, std::string_view json, std::string_view empty) {
  try {
    const Value usual = jinja::parse_json(empty);
    Value value = json.empty() ? usual : jinja::parse_json(json);
    if (value.type_name() != usual.type_name()) value.refuse(fmt::format("a {}", usual.type_name()));
    return value;
  } catch (const InputError& error) {
    throw InputError("{}: {}", field, error.what());
  }
}

// The member, which is first set to `fallback` if it is absent or null.
Value member_or(const Value& object, std::string_view key, const Value& fallback) {
  const Value* member = object.dict().find(key);
  if (member != nullptr && !member->is<jinja::None>()) return *member;
  object.dict().set(key, fallback);
  return fallback;
}

void fill_in_tools(const Value& tools) {
  for (const Value& tool : tools.if_list()->items) {
    const Value function = member_or(tool, "function", make_object<Dict>());
    member_or(function, "description", Text());
    const Value parameters = member_or(function, "parameters", jinja::parse_json(R"({"type": "object"})"));
    member_or(parameters, "properties", make_object<Dict>());
  }
}

}  // namespace

Text assistant_text(std::string_view text) {
  Text out;
  size_t copied = 0;
  for (size_t open = 0; open < text.size(); ++open) {
    const size_t size = text[open] == '<' || text[open] == '[' ? own_marker_size(text.substr(open)) : 0;
    if (size == 0) continue;
    out.append(text.substr(copied, open - copied), jinja::Origin::untrusted).append(text.substr(open, size));
    copied = open + size;
  }
  return out.append(untrusted(text.substr(copied)));
}

std::shared_ptr<Dict> make_variables(const Conversation& conversation, const TemplateHabits& habits,
                                     const SpecialTokens& special_tokens) {
  const jinja::Budget budget(jinja::kMaxSteps);  // a few bytes of JSON can ask for many allocations
  auto variables = make_object<Dict>();
  variables->set("documents", jinja::None{});
  for (const auto& [name, spelling] : special_tokens) variables->set(name, Text(spelling));
  const Value tools = parse_field("tools", conversation.tools, "[]");
  if (habits.needs_whole_tools) fill_in_tools(tools);
  if (habits.needs_function_text) {
    variables->set("functions", jinja::to_json(tools, {.indent = Text("  "), .item_separator = Text(",")}));
    variables->set("datetime", Text(fmt::format("{:%b %d %Y}", fmt::localtime(std::time(nullptr)))));
  }
  const Value extras = parse_field("the template's variables", conversation.template_variables, "{}");
  for (const auto& [name, value] : extras.dict().entries()) variables->set(name, value);

  std::vector<Value> messages;
  for (const ChatMessage& message : conversation.messages)
    jinja::push(messages, message_value(message, habits));
  variables->set("messages", jinja::make_list(std::move(messages)));
  variables->set("tools", tools.truthy() || habits.needs_tool_list ? tools : jinja::None{});
  variables->set("add_generation_prompt", conversation.add_generation_prompt);
  return variables;
}

}  // namespace sluice
