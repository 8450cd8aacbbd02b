// What Responses, Messages and Ollama's API have in common, as they turn their own chats into ours and
// our replies into theirs.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "server/api/chat.h"

namespace sluice {

// Builds messages from a flat run of texts, thoughts, calls and results. Neighbours with one role make one
// message, since a model wrote its thinking, text and calls as one turn, and some templates insist that
// roles alternate.
class Transcript {
 public:
  void add_text(ChatRole role, std::string_view text);
  void add_reasoning(std::string_view text);
  void add_call(ToolCall call);
  void add_result(const std::string& call_id, std::string text);

  std::vector<ChatMessage> take() { return std::move(messages_); }

 private:
  ChatMessage& turn_of(ChatRole role);

  std::vector<ChatMessage> messages_;
  std::unordered_map<std::string, std::string> tool_names_;  // by call id
};

// Adds a line to a text that may still be empty.
void append_line(std::string& text, std::string_view line);

// Stands in a tool's result for a part that is not text. A refusal would strand an agent, which cannot
// take a result back.
std::string placeholder_for(std::string_view part_type);

// The tools that a model is offered, and the types of those that only a vendor's own service could run.
class ToolList {
 public:
  // `parameters` is a JSON Schema, or empty for a function that takes none.
  void add(std::string_view name, std::string_view description, std::string_view parameters);
  void skip(const Field& type);

  std::string json() const;  // for Conversation::tools
  // Names the skipped types in a header.
  HttpResponse report_skipped(HttpResponse response) const;

 private:
  std::string functions_;  // JSON objects, with commas between
  std::set<std::string> skipped_;
};

// Throws HttpError 400 unless it is a string with something in it.
const std::string& read_name(const Field& name);
// An object as JSON text; empty if it is absent.
std::string read_object(const Field& object);

// How many alternatives a chat asks for with each token, given whether it asks for logprobs at all.
std::optional<int> read_top_logprobs(const Field& top, bool wanted);

// Without those that print nothing, such as the one that ends a reply.
std::vector<Logprobs> printed_tokens(std::vector<Logprobs> tokens);

// Nothing for a call that was cut short.
std::optional<Json> parsed_arguments(const std::string& arguments);

// A server-sent event that is named for its data's `type`.
std::string named_event(const Json& data);

}  // namespace sluice
