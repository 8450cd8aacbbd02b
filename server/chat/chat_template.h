// Turns a conversation into a prompt with the model's own Jinja template, as transformers does.
// A ChatTemplate never changes once built: any number of threads may render, and copies are cheap.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/tokenizer/prompt_text.h"
#include "server/chat/conversation.h"

namespace sluice {

struct ChatTemplateSource {
  std::string text{};           // empty for a model that has none, which then gets ChatML
  std::string tool_use_text{};  // if not empty, renders the conversations that have tools
  std::map<std::string, std::string> special_tokens{};  // by variable: {"bos_token", "<s>"}
};

// The source of a template that Sluice carries, such as "chatml".
std::optional<std::string_view> builtin_chat_template(std::string_view name);

// What a template does with each part of a conversation, found by rendering samples.
struct ChatCapabilities {
  bool supports_system_role = false;
  bool supports_string_content = false;
  bool supports_typed_content = false;  // content as a list of parts
  bool supports_tools = false;          // shows the tools' definitions to the model
  bool supports_tool_calls = false;     // shows the calls of earlier turns
  bool supports_parallel_tool_calls = false;
  bool supports_object_arguments = false;
  bool supports_preserve_reasoning = false;  // shows reasoning from before the last user message

  // Each of the above under its own name, which is its key in `chat_template_caps`.
  [[nodiscard]] std::map<std::string, bool> by_name() const;
};

struct TemplateTraits;

class ChatTemplate {
 public:
  // Throws InputError, naming the line, if a template is not valid Jinja.
  explicit ChatTemplate(const ChatTemplateSource& source);

  // Throws InputError if the template refuses the conversation, fails on it or passes a limit.
  [[nodiscard]] PromptText render(const Conversation& conversation) const;

  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] const ChatCapabilities& capabilities() const;
  // Of the template that would render this conversation. They last as long as any copy of this.
  [[nodiscard]] const TemplateTraits& traits_for(const Conversation& conversation) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace sluice
