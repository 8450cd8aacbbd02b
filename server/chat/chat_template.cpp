#include "server/chat/chat_template.h"

#include "engine/error.h"
#include "server/chat/probe.h"
#include "server/jinja/unicode.h"

namespace sluice {
namespace {

constexpr std::string_view kChatMl = R"(
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|im_start|>assistant\n' }}
{%- endif %}
)";

// Marks where the last message ends, as transformers does. If the template trims the message, the
// space goes too, and that tells us to trim what came before.
constexpr std::string_view kEndMark = "SLUICE_END_OF_MESSAGE ";

Conversation with_end_mark(Conversation conversation) {
  if (conversation.messages.empty()) throw InputError("there is no message to continue");
  conversation.add_generation_prompt = false;
  ChatMessage& last = conversation.messages.back();
  auto* text = std::get_if<std::string>(&last.content);
  if (auto* parts = std::get_if<TextParts>(&last.content); parts != nullptr && !parts->empty())
    text = &parts->back();
  if (text == nullptr) text = &last.content.emplace<std::string>();
  (text->empty() && !last.reasoning.empty() ? last.reasoning : *text) += kEndMark;
  return conversation;
}

PromptText cut_at_end_mark(PromptText prompt) {
  size_t end = prompt.text.rfind(kEndMark.substr(0, kEndMark.size() - 1));
  if (end == std::string::npos)
    throw InputError("the chat template drops the message that is to be continued");
  if (prompt.text.compare(end, kEndMark.size(), kEndMark) != 0) {
    end = jinja::skip_back_while(prompt.text, end, jinja::is_space);
  }
  prompt.text.resize(end);
  std::erase_if(prompt.untrusted, [&](const ByteRange& range) { return range.begin >= end; });
  if (!prompt.untrusted.empty()) prompt.untrusted.back().end = std::min(prompt.untrusted.back().end, end);
  return prompt;
}

struct ProbedTemplate {
  ProbedTemplate(std::string_view source, const SpecialTokens& special_tokens)
      : parsed(source), found(probe(parsed, special_tokens)) {}

  jinja::Template parsed;
  ProbeResult found;
};

}  // namespace

std::optional<std::string_view> builtin_chat_template(std::string_view name) {
  return name == "chatml" ? std::optional(kChatMl) : std::nullopt;
}

std::map<std::string, bool> ChatCapabilities::by_name() const {
  return {{"supports_system_role", supports_system_role},
          {"supports_string_content", supports_string_content},
          {"supports_typed_content", supports_typed_content},
          {"supports_tools", supports_tools},
          {"supports_tool_calls", supports_tool_calls},
          {"supports_parallel_tool_calls", supports_parallel_tool_calls},
          {"supports_object_arguments", supports_object_arguments},
          {"supports_preserve_reasoning", supports_preserve_reasoning}};
}

struct ChatTemplate::State {
  explicit State(const ChatTemplateSource& given)
      : source(given.text.empty() ? kChatMl : given.text),
        special_tokens(given.special_tokens),
        usual(source, special_tokens),
        for_tools(given.tool_use_text.empty() ? usual : ProbedTemplate(given.tool_use_text, special_tokens)),
        capabilities(usual.found.capabilities) {
    const ChatCapabilities& with_tools = for_tools.found.capabilities;
    capabilities.supports_tools = with_tools.supports_tools;
    capabilities.supports_tool_calls = with_tools.supports_tool_calls;
    capabilities.supports_parallel_tool_calls = with_tools.supports_parallel_tool_calls;
    capabilities.supports_object_arguments = with_tools.supports_object_arguments;
  }

  [[nodiscard]] PromptText render(const Conversation& conversation) const {
    const bool has_tools = conversation.tools.find('{') != std::string::npos;
    const auto& [parsed, found] = has_tools ? for_tools : usual;
    return parsed.render(*make_variables(conversation, found.habits, special_tokens));
  }

  std::string source;
  SpecialTokens special_tokens;
  ProbedTemplate usual;
  ProbedTemplate for_tools;
  ChatCapabilities capabilities;
};

ChatTemplate::ChatTemplate(const ChatTemplateSource& source)
    : state_(std::make_shared<const State>(source)) {}

PromptText ChatTemplate::render(const Conversation& conversation) const {
  if (!conversation.continue_final_message) return state_->render(conversation);
  return cut_at_end_mark(state_->render(with_end_mark(conversation)));
}

const std::string& ChatTemplate::source() const { return state_->source; }
const ChatCapabilities& ChatTemplate::capabilities() const { return state_->capabilities; }

}  // namespace sluice
