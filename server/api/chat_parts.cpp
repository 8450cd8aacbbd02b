#include "server/api/chat_parts.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "engine/error.h"

namespace sluice {

void Transcript::add_text(ChatRole role, std::string_view text) {
  MessageContent& content = turn_of(role).content;
  if (!std::holds_alternative<std::string>(content)) content = std::string();
  append_line(std::get<std::string>(content), text);
}

void Transcript::add_reasoning(std::string_view text) {
  if (!text.empty()) append_line(turn_of(ChatRole::assistant).reasoning, text);
}

void Transcript::add_call(ToolCall call) {
  tool_names_[call.id] = call.name;
  turn_of(ChatRole::assistant).tool_calls.push_back(std::move(call));
}

void Transcript::add_result(const std::string& call_id, std::string text) {
  messages_.push_back({.role = ChatRole::tool,
                       .content = std::move(text),
                       .tool_call_id = call_id,
                       .name = tool_names_[call_id]});
}

ChatMessage& Transcript::turn_of(ChatRole role) {
  if (messages_.empty() || messages_.back().role != role) messages_.push_back({.role = role});
  return messages_.back();
}

void append_line(std::string& text, std::string_view line) {
  if (!text.empty() && !line.empty()) text += '\n';
  text += line;
}

std::string placeholder_for(std::string_view part_type) {
  return fmt::format("[{:.40} left out: this model reads only text]", part_type);
}

void ToolList::add(std::string_view name, std::string_view description, std::string_view parameters) {
  constexpr std::string_view kNoParameters = R"({"type":"object","properties":{}})";
  if (!functions_.empty()) functions_ += ',';
  functions_ +=
      fmt::format(R"({{"type":"function","function":{{"name":{},"description":{},"parameters":{}}}}})",
                  to_text(name), to_text(description), parameters.empty() ? kNoParameters : parameters);
}

void ToolList::skip(const Field& type) {
  // These keep the header short, and plain.
  constexpr size_t kMostTypes = 32;
  constexpr size_t kLongestType = 64;
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
  const std::string& name = read_name(type);
  if (name.size() > kLongestType || name.find_first_not_of(kLetters) != std::string::npos) {
    type.expected("a type of tool");
  }
  if (skipped_.size() < kMostTypes) skipped_.insert(name);
}

std::string ToolList::json() const { return functions_.empty() ? "" : "[" + functions_ + "]"; }

HttpResponse ToolList::report_skipped(HttpResponse response) const {
  if (!skipped_.empty()) response.headers["X-Skipped-Tools"] = fmt::to_string(fmt::join(skipped_, ", "));
  return response;
}

const std::string& read_name(const Field& name) {
  constexpr size_t kLongestName = 1024;  // a name is repeated: in results, and in each tool of a namespace
  if (name.string().empty()) name.reject("must not be empty");
  if (name.string().size() > kLongestName) name.reject("is too long to be a name");
  return name.string();
}

std::string read_object(const Field& object) { return object ? object.object_text() : ""; }

std::optional<int> read_top_logprobs(const Field& top, bool wanted) {
  constexpr int kMaxTopLogprobs = 20;
  const int alternatives = top ? top.integer_within(0, kMaxTopLogprobs) : 0;
  return wanted || alternatives > 0 ? std::optional(alternatives) : std::nullopt;
}

std::vector<Logprobs> printed_tokens(std::vector<Logprobs> tokens) {
  std::erase_if(tokens, [](const Logprobs& token) { return token.chosen.bytes.empty(); });
  return tokens;
}

std::optional<Json> parsed_arguments(const std::string& arguments) {
  try {
    return parse_object(arguments);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string named_event(const Json& data) {
  return fmt::format("event: {}\n{}", data["type"].get<std::string_view>(), server_event(data));
}

}  // namespace sluice
