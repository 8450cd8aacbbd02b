// Presents a conversation to a template, in the shapes that it expects.
//
// This is where origins are set. Trusted are the special tokens, the role names, the keys that we write,
// and the thinking and tool-call markers in an assistant's content. Everything else from a request is not.
#pragma once

#include <bitset>
#include <map>
#include <memory>

#include "server/chat/conversation.h"
#include "server/jinja/value.h"

namespace sluice {

// The points on which templates differ.
struct TemplateHabits {
  enum class NullContent : uint8_t { omitted, none, empty };

  bool needs_tool_list = false;      // fails if `tools` is None
  bool needs_function_text = false;  // reads the tools as JSON text from `functions`, and needs `datetime`
  bool needs_whole_tools = false;    // fails on a tool that has no description or no properties
  bool needs_parts = false;          // cannot take content as a string
  std::bitset<5> takes_parts{};      // by ChatRole; for other roles, parts are joined into a string
  bool needs_argument_text = false;  // a call's arguments as JSON text, not as a dict
  NullContent null_content = NullContent::empty;  // in a message that has tool calls
  std::string_view developer_role = "system";
  std::string_view reasoning_key = "reasoning_content";
};

using SpecialTokens = std::map<std::string, std::string>;

// The model wrote its thinking and tool-call markers as tokens, and must read them back as the same tokens.
jinja::Text assistant_text(std::string_view text);

// Throws InputError if the tools or the template's variables are not the JSON that they should be.
std::shared_ptr<jinja::Dict> make_variables(const Conversation& conversation, const TemplateHabits& habits,
                                            const SpecialTokens& special_tokens);

}  // namespace sluice
