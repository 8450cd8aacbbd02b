#include "server/chat/reply_format.h"

#include <algorithm>

#include "server/chat/phrase.h"

namespace sluice {

std::string all_phrases(const ReplyFormat& format) {
  const auto& [thinking, content, calls] = format;
  const ArgumentFormat& arguments = calls.arguments;
  std::string text;
  for (const Phrases& phrases : {Phrases{thinking.opening, thinking.closing, content.closing,
                                         calls.late_opening, calls.between, calls.closing},
                                 Phrases{arguments.raw_quote, arguments.before_key, arguments.before_value,
                                         arguments.before_string, arguments.after_value},
                                 content.openings, calls.openings, calls.after_name}) {
    for (const std::string& phrase : phrases) text += phrase + '\n';
  }
  return text;
}

std::string_view call_marker(const ReplyFormat& format, std::string_view opening) {
  const std::string_view marker = opening.substr(0, marker_size(opening));
  const auto uses_it = [&](const std::string& phrase) { return phrase.find(marker) != std::string::npos; };
  const bool is_shared = uses_it(format.thinking.opening) || uses_it(format.content.closing) ||
                         std::ranges::any_of(format.content.openings, uses_it);
  return is_shared ? "" : marker;
}

}  // namespace sluice
