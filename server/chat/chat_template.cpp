#include "server/chat/chat_template.h"

#include "server/chat/probe.h"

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

struct ProbedTemplate {
  ProbedTemplate(std::string_view source, const SpecialTokens& special_tokens)
      : parsed(source), found(probe(parsed, source, special_tokens)) {}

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
        capabilities(usual.found.traits.capabilities) {
    const ChatCapabilities& with_tools = for_tools.found.traits.capabilities;
    capabilities.supports_tools = with_tools.supports_tools;
    capabilities.supports_tool_calls = with_tools.supports_tool_calls;
    capabilities.supports_parallel_tool_calls = with_tools.supports_parallel_tool_calls;
    capabilities.supports_object_arguments = with_tools.supports_object_arguments;
  }

  [[nodiscard]] const ProbedTemplate& template_for(const Conversation& conversation) const {
    return has_tools(conversation) ? for_tools : usual;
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
  const auto& [parsed, found] = state_->template_for(conversation);
  return parsed.render(*make_variables(conversation, found.habits, state_->special_tokens));
}

const TemplateTraits& ChatTemplate::traits_for(const Conversation& conversation) const {
  return state_->template_for(conversation).found.traits;
}

const std::string& ChatTemplate::source() const { return state_->source; }
const ChatCapabilities& ChatTemplate::capabilities() const { return state_->capabilities; }

}  // namespace sluice
