#include "server/chat/probe.h"

#include "engine/error.h"
#include "server/chat/format_probe.h"
#include "server/chat/known_formats.h"

namespace sluice {
namespace {

using Messages = std::vector<ChatMessage>;
using NullContent = TemplateHabits::NullContent;

// Words that no template has of its own.
constexpr const char* kWord = "xqword";
constexpr const char* kOtherWord = "xqother";
constexpr const char* kToolDescription = "xqdescription";
constexpr const char* kArguments = R"({"city": "xqargument"})";
constexpr const char* kTools = R"([{"type": "function", "function": {"name": "weather",
    "description": "xqdescription", "parameters": {"type": "object", "required": ["city"],
    "properties": {"city": {"type": "string", "description": "Where."}}}}}])";

// A template that never ends costs a whole budget at each sample, so they get a small one.
constexpr int64_t kStepsPerSample = 500'000;

ChatMessage says(ChatRole role, MessageContent content = "Hello.") {
  return {.role = role, .content = std::move(content)};
}

// A question, a call for each of the arguments, and their results. Some templates insist on ids of 9
// characters.
Messages tool_round(const std::vector<std::string>& arguments = {kArguments}) {
  Messages messages = {says(ChatRole::user), says(ChatRole::assistant, "")};
  for (const std::string& text : arguments) {
    const std::string id = fmt::format("call{:05}", messages.size());
    messages[1].tool_calls.push_back({.id = id, .name = "weather", .arguments = text});
    messages.push_back({.role = ChatRole::tool, .content = "Sunny.", .tool_call_id = id, .name = "weather"});
  }
  return messages;
}

// The shortest usual conversation in which that role says this.
Messages sample_with(ChatRole role, const MessageContent& content) {
  Messages messages = {says(role, content)};
  if (role == ChatRole::tool) {
    messages = tool_round();
    messages.back().content = content;
  } else if (role == ChatRole::assistant) {
    messages = {says(ChatRole::user), says(role, content), says(ChatRole::user)};
  } else if (role != ChatRole::user) {
    messages.push_back(says(ChatRole::user));
  }
  return messages;
}

bool has(std::string_view prompt, std::string_view word) {
  return prompt.find(word) != std::string_view::npos;
}

class Prober {
 public:
  Prober(const jinja::Template& parsed, const SpecialTokens& special_tokens)
      : parsed_(parsed), special_tokens_(special_tokens) {}

  // Each finding shapes the samples after it.
  ProbeResult run(std::string_view source) {
    probe_plain_chat();
    probe_tools();
    probe_null_content();
    probe_developer_role();
    probe_parts();
    probe_reasoning();
    probe_late_system();
    probe_refusals();
    probe_format(source);
    traits_.capabilities = capabilities_;
    return {habits_, traits_};
  }

 private:
  // Empty if the template fails.
  [[nodiscard]] std::string try_render(const Conversation& conversation, const TemplateHabits& habits) const {
    try {
      return parsed_.render(*make_variables(conversation, habits, special_tokens_), kStepsPerSample).text;
    } catch (const InputError&) {
      return {};
    }
  }

  [[nodiscard]] std::string render(const Messages& messages, const TemplateHabits& habits) const {
    const ChatRole last = messages.back().role;
    return try_render({.messages = messages,
                       .tools = last == ChatRole::tool ? kTools : "",
                       .add_generation_prompt = last != ChatRole::assistant},
                      habits);
  }
  [[nodiscard]] std::string render(const Messages& messages) const { return render(messages, habits_); }

  template <typename Field>
  [[nodiscard]] TemplateHabits habits_with(Field TemplateHabits::* field,
                                           std::type_identity_t<Field> value) const {
    TemplateHabits habits = habits_;
    habits.*field = value;
    return habits;
  }

  // A template that does not understand parts may still print them, as Python or as JSON.
  [[nodiscard]] bool shows_parts(ChatRole role, TemplateHabits habits) const {
    habits.takes_parts.set();
    const std::string prompt = render(sample_with(role, TextParts{kWord, kOtherWord}), habits);
    return has(prompt, kWord) && has(prompt, kOtherWord) && !has(prompt, "'xqword'") &&
           !has(prompt, "\"xqword\"");
  }

  void probe_plain_chat() {
    const Messages question = sample_with(ChatRole::user, kWord);
    for (const auto need : {&TemplateHabits::needs_tool_list, &TemplateHabits::needs_function_text}) {
      habits_.*need = render(question).empty() && !render(question, habits_with(need, true)).empty();
    }
    capabilities_.supports_string_content = has(render(question), kWord);
    habits_.needs_parts = !capabilities_.supports_string_content &&
                          shows_parts(ChatRole::user, habits_with(&TemplateHabits::needs_parts, true));
    capabilities_.supports_system_role = has(render(sample_with(ChatRole::system, kWord)), kWord);
  }

  void probe_tools() {
    const std::string from_dict = render(tool_round());
    capabilities_.supports_object_arguments = has(from_dict, "xqargument") && !has(from_dict, "'xqargument'");
    habits_.needs_argument_text =
        !capabilities_.supports_object_arguments &&
        has(render(tool_round(), habits_with(&TemplateHabits::needs_argument_text, true)), kArguments);
    capabilities_.supports_tool_calls = has(render(tool_round()), "xqargument");
    const std::string parallel = render(tool_round({kArguments, R"({"city": "xqother"})"}));
    capabilities_.supports_parallel_tool_calls = has(parallel, "xqargument") && has(parallel, kOtherWord);

    const Conversation offer{.messages = {says(ChatRole::user)}, .tools = kTools};
    capabilities_.supports_tools = has(try_render(offer, habits_), kToolDescription);
  }

  // transformers leaves a null content out. Not every template can bear that.
  void probe_null_content() {
    Messages messages = tool_round();
    const bool says_none_anyway = has(render(messages), "None");
    messages[1].content = std::monostate();
    for (const NullContent form : {NullContent::omitted, NullContent::none}) {
      const std::string prompt = render(messages, habits_with(&TemplateHabits::null_content, form));
      if (prompt.empty() || (has(prompt, "None") && !says_none_anyway)) continue;
      habits_.null_content = form;
      return;
    }
  }

  // Many templates print any role that they are given, so one knows the role only if it treats a made-up
  // role differently.
  void probe_developer_role() {
    constexpr std::string_view kDeveloper = "developer";
    constexpr std::string_view kMadeUp = "xqmadeup1";
    const Messages messages = sample_with(ChatRole::developer, kWord);
    const std::string known = render(messages, habits_with(&TemplateHabits::developer_role, kDeveloper));
    const std::string unknown = render(messages, habits_with(&TemplateHabits::developer_role, kMadeUp));
    // The names are equally long. Sizes, unlike texts, ignore a change of case and the time of day.
    if (has(known, kWord) && (!has(unknown, kWord) || known.size() != unknown.size())) {
      habits_.developer_role = kDeveloper;
    }
  }

  void probe_parts() {
    for (size_t role = 0; role < habits_.takes_parts.size(); ++role) {
      habits_.takes_parts[role] = shows_parts(static_cast<ChatRole>(role), habits_);
    }
    capabilities_.supports_typed_content = habits_.takes_parts[static_cast<size_t>(ChatRole::user)];
  }

  // Most templates show reasoning only since the last question: before a call, or in the final answer.
  void probe_reasoning() {
    Messages calling = tool_round();
    Messages answering = {says(ChatRole::user), says(ChatRole::assistant)};
    calling[1].reasoning = answering[1].reasoning = kWord;
    for (const std::string_view key :
         {"reasoning_content", "thinking", "reasoning", "thought", "tool_plan"}) {
      const TemplateHabits habits = habits_with(&TemplateHabits::reasoning_key, key);
      if (!has(render(calling, habits), kWord) && !has(render(answering, habits), kWord)) continue;
      habits_ = habits;
      break;
    }
    answering.push_back(says(ChatRole::user));
    capabilities_.supports_preserve_reasoning = has(render(answering), kWord);
  }

  void probe_late_system() {
    const std::string prompt =
        render({says(ChatRole::system, kToolDescription), says(ChatRole::user),
                says(ChatRole::assistant, kWord), says(ChatRole::system, kOtherWord), says(ChatRole::user)});
    traits_.keeps_late_system =
        has(prompt, kToolDescription) && prompt.find(kOtherWord, prompt.find(kWord)) != std::string::npos;
  }

  void probe_refusals() {
    if (render(tool_round()).empty()) return;
    Messages long_ids = tool_round();
    long_ids[1].tool_calls[0].id = long_ids[2].tool_call_id = "call_longer_than_nine";
    traits_.needs_short_ids = render(long_ids).empty();

    Messages preambles = tool_round();
    preambles[1].content = preambles[1].reasoning = kWord;
    traits_.needs_one_preamble = render(preambles).empty();

    const Conversation offer{.messages = {says(ChatRole::user)},
                             .tools = R"([{"type": "function", "function": {"name": "weather"}}])"};
    habits_.needs_whole_tools = try_render(offer, habits_).empty();
  }

  void probe_format(std::string_view source) {
    ReplyFormat& format = traits_.format;
    format = probe_reply_format([&](const Conversation& sample) { return try_render(sample, habits_); });
    apply_known_formats(source, format);
    // If the template shows no tools then Sluice explains them, and it can do that only for JSON.
    traits_.has_own_calls =
        !format.calls.openings.empty() &&
        (capabilities_.supports_tools || format.calls.arguments.style == ArgumentFormat::Style::json);
    if (!traits_.has_own_calls) format.calls = generic_call_format();
  }

  const jinja::Template& parsed_;
  const SpecialTokens& special_tokens_;
  TemplateHabits habits_;
  ChatCapabilities capabilities_;
  TemplateTraits traits_;
};

}  // namespace

ProbeResult probe(const jinja::Template& parsed, std::string_view source,
                  const SpecialTokens& special_tokens) {
  return Prober(parsed, special_tokens).run(source);
}

}  // namespace sluice
