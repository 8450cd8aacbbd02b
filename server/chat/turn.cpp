#include "server/chat/turn.h"

#include <algorithm>
#include <utility>

#include "engine/error.h"
#include "server/chat/traits.h"
#include "server/chat/variables.h"
#include "server/text.h"

namespace sluice {
namespace {

using Thinking = Turn::Thinking;

// Where the marker begins, if the template has ended the prompt with it.
std::optional<size_t> final_marker(const PromptText& prompt, std::string_view phrase) {
  const std::string_view marker = trim(phrase);
  const std::string_view text =
      std::string_view(prompt.text).substr(0, prompt.text.find_last_not_of(" \n") + 1);
  if (!text.ends_with(marker)) return std::nullopt;
  const size_t begin = text.size() - marker.size();
  return prompt.untrusted.empty() || prompt.untrusted.back().end <= begin ? std::optional(begin)
                                                                          : std::nullopt;
}

class TurnWriter {
 public:
  TurnWriter(PromptText prompt, const ReplyFormat& format) : format_(format), turn_{std::move(prompt)} {
    if (const std::optional<size_t> begin = final_marker(turn_.prompt, format.thinking.opening)) {
      turn_.thinking = Thinking::open;
      turn_.lead = turn_.prompt.text.substr(*begin);
    } else if (format.thinking.closing != format.content.closing &&  // else it ends the user's message too
               final_marker(turn_.prompt, format.thinking.closing)) {
      turn_.thinking = Thinking::over;
    }
  }

  void think(const std::string& thoughts) {
    if (turn_.thinking == Thinking::over) {
      for (const std::string* marker : {&format_.thinking.closing, &format_.thinking.opening}) {
        turn_.prompt.text.resize(final_marker(turn_.prompt, *marker).value_or(turn_.prompt.text.size()));
      }
    }
    if (turn_.thinking != Thinking::open) write(jinja::Text(format_.thinking.opening));
    write(jinja::Text(thoughts, jinja::Origin::untrusted));
    turn_.thinking = Thinking::open;
  }

  void end_thinking() {
    if (turn_.thinking != Thinking::open) return;
    write(jinja::Text(format_.thinking.closing));
    turn_.lead.clear();
    turn_.thinking = Thinking::over;
  }

  void say(const std::string& content) {
    end_thinking();
    turn_.thinking = Thinking::over;
    if (!format_.content.openings.empty()) write(jinja::Text(format_.content.openings.front()));
    write(assistant_text(content));
  }

  Turn take() { return std::move(turn_); }

 private:
  void write(const jinja::Text& text) {
    PromptText& prompt = turn_.prompt;
    for (const ByteRange& range : text.to_prompt().untrusted) {
      prompt.untrusted.push_back({prompt.text.size() + range.begin, prompt.text.size() + range.end});
    }
    prompt.text += text.view();
    turn_.lead += text.view();
  }

  const ReplyFormat& format_;
  Turn turn_;
};

// A client whose dialect has no field for thoughts writes them into the content, with their markers.
void write_prefill(const ChatMessage& message, const ThinkingFormat& format, TurnWriter& writer) {
  std::string thoughts = message.reasoning;
  std::string content = text_of(message.content);
  bool is_thinking = !thoughts.empty();
  bool is_closed = !content.empty();
  if (const std::string_view opening = trim(format.opening); !is_thinking && content.starts_with(opening)) {
    const std::string_view closing = trim(format.closing);
    const size_t begin = content.starts_with(format.opening) ? format.opening.size() : opening.size();
    const size_t end = content.find(closing, begin);
    is_thinking = true;
    is_closed = end != std::string::npos;
    thoughts = is_closed ? trim(std::string_view(content).substr(begin, end - begin)) : content.substr(begin);
    content.erase(0, is_closed ? content.find_first_not_of('\n', end + closing.size()) : end);
  }
  if (is_thinking) writer.think(thoughts);
  if (is_closed) writer.end_thinking();
  if (!content.empty()) writer.say(content);
}

}  // namespace

Turn open_turn(const ChatTemplate& chat_template, Conversation conversation, bool may_think) {
  const ReplyFormat& format = chat_template.traits_for(conversation).format;
  ChatMessage prefill;
  if (conversation.continue_final_message) {
    prefill = std::move(conversation.messages.back());
    conversation.messages.pop_back();
    conversation.add_generation_prompt = true;
  }
  TurnWriter writer(chat_template.render(conversation), format);
  write_prefill(prefill, format.thinking, writer);
  if (!may_think) writer.end_thinking();
  return writer.take();
}

std::optional<PromptText> rewritten_prompt(const ChatTemplate& chat_template, Conversation conversation,
                                           bool may_think, const PromptText& prompt) {
  std::vector<ChatMessage>& messages = conversation.messages;
  if (std::exchange(conversation.continue_final_message, false)) messages.pop_back();
  while (!messages.empty() && messages.back().role != ChatRole::assistant) messages.pop_back();
  if (messages.size() < 2) return std::nullopt;
  const std::string thoughts(trim(messages.back().reasoning));
  messages.pop_back();
  conversation.add_generation_prompt = true;
  try {
    PromptText earlier = open_turn(chat_template, std::move(conversation), may_think).prompt;
    const bool goes_on = prompt.text.starts_with(earlier.text) &&
                         prompt.text.find(thoughts, earlier.text.size()) != std::string::npos;
    return goes_on ? std::nullopt : std::optional(std::move(earlier));
  } catch (const InputError&) {
    return std::nullopt;  // a template that refuses that chat never put it in the cache
  }
}

}  // namespace sluice
