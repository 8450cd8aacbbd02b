// A piece of an assistant's reply, as it is written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

// Reasoning, content and calls usually come in that order, but content may also follow a call. A call's
// `arguments` events follow its `call` with nothing between, and joined they are a JSON object.
struct ReplyEvent {
  enum class Kind : uint8_t { reasoning, content, call, arguments };

  Kind kind = Kind::content;
  std::string text{};  // never empty, and valid UTF-8; of a `call`, the tool's name
  int call_index = 0;  // of `call` and `arguments`: counts the reply's calls from 0
  std::string id{};    // of a `call`

  bool operator==(const ReplyEvent&) const = default;
};

inline constexpr std::string_view kReasoningFormats = "none, auto, deepseek or deepseek-legacy";

// Whether one of llama-server's reasoning formats gives thoughts a field of their own. Nothing for other
// text.
inline std::optional<bool> separates_reasoning(std::string_view format) {
  if (format == "auto" || format == "deepseek" || format == "deepseek-legacy") return true;
  return format == "none" ? std::optional(false) : std::nullopt;
}

}  // namespace sluice
