// The fixed texts with which a model frames its thoughts and its calls, and how they are found in a reply.
//
// A phrase is written as the template spells it. Where it has white space, and before it, a reply may have
// any or none. Two bytes that no template uses stand for what varies from call to call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

inline constexpr char kAnyId = '\x01';      // kCallIdSize letters and digits
inline constexpr char kAnyNumber = '\x02';  // a count of calls
inline constexpr size_t kCallIdSize = 9;    // Mistral's templates take no other
inline constexpr size_t kMostSpaces = 16;   // in one gap

inline bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

// The size of the marker that the text begins with, such as </think> or [TOOL_CALLS], or 0.
size_t marker_size(std::string_view text);

// More text never changes a `yes` or a `no`. That is why a reply parses alike however it is split.
struct Match {
  enum class Answer : uint8_t { no, too_early, yes };

  Answer answer = Answer::no;
  size_t end = 0;
  std::string_view id{};  // what stood for kAnyId

  explicit operator bool() const { return answer == Answer::yes; }
  [[nodiscard]] bool too_early() const { return answer == Answer::too_early; }
};

// The phrase's own trailing white space is left unmatched.
Match match_phrase(std::string_view text, size_t at, std::string_view phrase);
Match match_exactly(std::string_view text, size_t at, std::string_view wanted);

}  // namespace sluice
