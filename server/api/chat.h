// One chat turn, for every dialect: a typed order goes in, and typed events and messages come out.
//
// Rendering, prefill, constraints, the parsing of thinking and calls, and stop strings are all behind
// this. A dialect only fills a ChatOrder and implements a ChatWriter.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/api/generation.h"
#include "server/chat/conversation.h"
#include "server/chat/reply_event.h"
#include "server/chat/reply_grammar.h"

namespace sluice {

struct ToolChoice {
  enum class Mode : uint8_t { none, automatic, required };

  Mode mode = Mode::automatic;
  std::string name{};  // with `required`: one call, to this tool
};

// What is absent is left to the server's flags, and then to the template.
struct Chat {
  // Its template variables are the request's alone, and win over `thinking` and `reasoning_effort`.
  // A final assistant message is continued, unless the flags or `add_generation_prompt` say otherwise.
  Conversation conversation{};
  ToolChoice tool_choice{};
  std::optional<bool> parallel_tool_calls{};
  std::optional<OutputSchema> output_schema{};  // holds the content, and not thinking or calls

  std::optional<bool> thinking{};
  std::string reasoning_effort{};            // "low", "high", ...; "none" turns thinking off
  std::optional<int> thinking_budget{};      // in tokens; negative for no limit
  std::optional<bool> separate_reasoning{};  // false leaves thoughts, with their markers, in the content
};

enum class ChatFinish : uint8_t { end_of_turn, stop_string, tool_calls, length };

// One choice. It holds only new text, never a prefill.
struct ChatReply {
  std::string reasoning{};
  std::string content{};
  std::vector<ToolCall> tool_calls{};  // arguments are a JSON object, unless `length` cut the last short
  std::vector<Logprobs> logprobs{};    // of every token, if asked for
  ChatFinish finish = ChatFinish::end_of_turn;
  std::string stop_string{};  // the one that matched
  Usage usage{};
  Usage total_usage{};  // of all the choices
};

struct ChatDelta {
  int choice = 0;
  std::vector<ReplyEvent> events{};  // may be empty; joined, they are the ChatReply
  std::vector<Logprobs> logprobs{};
  Usage usage{};  // so far
};

// How a dialect spells a chat's answer. A stream is opening, deltas and heartbeats, then closing or
// failure. Each gives whole frames, or nothing. There is one reply for each choice.
class ChatWriter {
 public:
  virtual ~ChatWriter() = default;

  virtual std::string whole(std::span<const ChatReply> replies) = 0;

  virtual std::string opening(int prompt_tokens) = 0;
  virtual std::string progress(int /*choice*/, const Delta& /*delta*/) { return ""; }  // if asked for
  virtual std::string delta(const ChatDelta& delta) = 0;
  virtual std::string heartbeat() = 0;
  virtual std::string closing(std::span<const ChatReply> replies) = 0;
  virtual std::string failure(const HttpError& error) = 0;
};

struct ChatOrder {
  // Sampling, length, stop strings, `stream` and `prompt_field`. Its prompt and writer are left empty.
  Order order{};
  Chat chat{};
  std::unique_ptr<ChatWriter> writer{};
};

// All of these throw HttpError or InputError, before any stream starts.
HttpResponse generate_chat(const Call& call, ChatOrder order);

// The prompt that generate_chat would compute.
PromptText chat_prompt(const ServedModel& model, Chat chat);
std::vector<Token> chat_prompt_tokens(const ServedModel& model, Chat chat);

}  // namespace sluice
