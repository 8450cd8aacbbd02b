// Splits a reply into thoughts, content and calls as it is written, for any ReplyFormat.
//
// It never fails: what is not a call to a known tool is text. It holds back only what could begin a marker,
// and its events, joined, do not depend on how the reply was split. White space around a marker is dropped.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/chat/argument_reader.h"
#include "server/chat/phrase.h"
#include "server/chat/reply_event.h"
#include "server/chat/reply_format.h"

namespace sluice {

class Grammar;

// The tools that may be called, by name.
using Toolbox = std::map<std::string, ToolKinds, std::less<>>;

struct ReplySyntax {
  ReplyFormat format{};
  Toolbox tools{};
  std::shared_ptr<const Grammar> grammar{};  // of the reply, if it has one
  bool keeps_thinking_markers = false;       // they and their white space count as reasoning
  bool drops_leading_space = false;
};

class ReplyParser {
 public:
  // `lead` is the reply's start, which is in the prompt. Its reasoning and content give no events.
  // The syntax must outlive the parser. The id of a call is what the model wrote for one, if anything.
  explicit ReplyParser(const ReplySyntax& syntax, std::string_view lead = "");

  // Takes whole characters.
  std::vector<ReplyEvent> push(std::string_view text);
  // Gives what was held back. `by_choice` is whether the model ended its turn, rather than a limit.
  std::vector<ReplyEvent> finish(bool by_choice);

 private:
  enum class Place : uint8_t { between_parts, thinking, content, arguments, after_arguments };

  struct CallStart {
    Match match{};
    const Toolbox::value_type* tool = nullptr;
  };

  // Each of these is false if it needs more text.
  bool step();
  bool read_between_parts();
  bool read_thinking();
  bool read_content();
  bool read_arguments();
  bool read_after_arguments();

  [[nodiscard]] Match match(std::string_view phrase) const;
  [[nodiscard]] CallStart match_call(std::string_view opening) const;
  [[nodiscard]] CallStart match_late_call() const;
  [[nodiscard]] Match match_after_name(size_t at) const;
  [[nodiscard]] bool must_wait(const Match& match) const { return match.too_early() && !ended_; }

  bool pass_marker(size_t end, Place next, bool is_of_thinking = false);
  bool begin_call(const CallStart& start);
  void release_text(ReplyEvent::Kind kind);
  void emit(ReplyEvent::Kind kind, std::string_view text);
  void run();
  bool adopt_calls_in_thinking();

  const ReplySyntax* syntax_;
  std::string text_;
  size_t lead_size_;
  size_t at_ = 0;        // how much of the text has been read
  size_t released_ = 0;  // how much has become events, or been dropped
  bool ended_ = false;

  Place place_ = Place::between_parts;
  bool skips_space_;
  bool space_is_of_thinking_ = false;
  int calls_ = 0;
  std::unique_ptr<ArgumentReader> arguments_;
  // Reads what looks like calls within thinking. They count if the turn ends with them, and nothing else.
  std::unique_ptr<ReplyParser> trial_;
  std::vector<ReplyEvent> events_;
};

}  // namespace sluice
