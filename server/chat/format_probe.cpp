#include "server/chat/format_probe.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "engine/error.h"
#include "server/chat/phrase.h"
#include "server/text.h"

namespace sluice {
namespace {

using Text = std::string_view;
using Texts = std::vector<std::string>;

// Words that no template has of its own. The keys are in sorted order, since some templates sort them.
constexpr const char* kQuestion = "xqquestion";
constexpr const char* kThought = "xqthought";
constexpr const char* kAnswer = "xqanswer";
constexpr const char* kName = "xqname";
constexpr Text kIdStem = "xqcallid";
constexpr const char* kArguments = R"({"xqa": "xqfirst", "xqb": 70707, "xqc": "xqlast"})";
constexpr const char* kTools =
    R"([{"type": "function", "function": {"name": "xqname", "description": "Looks.",
    "parameters": {"type": "object", "required": [], "properties": {"xqa": {"type": "string"},
    "xqb": {"type": "integer"}, "xqc": {"type": "string"}}}}}])";

// The texts before, between and after the words, or nothing unless they all occur in this order.
std::optional<Texts> gaps_around(Text text, const std::vector<Text>& words) {
  Texts gaps;
  for (const Text word : words) {
    const size_t at = text.find(word);
    if (at == Text::npos) return std::nullopt;
    gaps.emplace_back(text.substr(0, at));
    text.remove_prefix(at + word.size());
  }
  gaps.emplace_back(text);
  return gaps;
}

// Markers and characters: two texts are never told apart in the middle of one.
std::vector<Text> atoms_of(Text text) {
  std::vector<Text> atoms;
  while (!text.empty()) {
    size_t size = std::max<size_t>(marker_size(text), 1);
    while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;
    atoms.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return atoms;
}

size_t shared_size(const auto& left, const auto& right) {
  size_t size = 0;
  for (size_t i = 0; i < std::min(left.size(), right.size()) && left[i] == right[i]; ++i)
    size += left[i].size();
  return size;
}

size_t shared_start(Text left, Text right) { return shared_size(atoms_of(left), atoms_of(right)); }

size_t shared_end(Text left, Text right) {
  const std::vector<Text> left_atoms = atoms_of(left);
  const std::vector<Text> right_atoms = atoms_of(right);
  return shared_size(std::views::reverse(left_atoms), std::views::reverse(right_atoms));
}

Text without_leading_space(Text text) {
  return text.substr(std::min(text.find_first_not_of(" \n"), text.size()));
}

// The sample's ids and counts become wildcards.
std::string as_phrase(Text text) {
  std::string phrase;
  while (!text.empty()) {
    size_t size = std::max<size_t>(marker_size(text), 1);
    if (text.starts_with(kIdStem)) {
      phrase += kAnyId;
      size = std::min(kCallIdSize, text.size());
    } else if (text[0] >= '0' && text[0] <= '9') {
      phrase += kAnyNumber;
    } else {
      phrase += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return phrase;
}

// The texts that follow the name and each word of kArguments.
struct ArgumentGaps {
  std::string name, string_key, string_value, number_key, number_value, last_key, last_value;
};

// The arguments' format, and how much of the gaps at either end belongs to them.
struct ArgumentExtent {
  ArgumentFormat format;
  size_t begin = 0;  // in the gap after the name
  size_t end = 0;    // in the gap after the last value
};

std::optional<ArgumentExtent> bracketed_arguments(const ArgumentGaps& gaps) {
  const size_t begin = gaps.name.find_last_of("{(");
  if (begin == Text::npos || !gaps.string_key.starts_with(gaps.number_key)) return std::nullopt;
  ArgumentFormat format{.brackets = gaps.name[begin] == '{' ? "{}" : "()"};
  const size_t last = gaps.last_value.find(format.brackets[1]);
  if (last == Text::npos) return std::nullopt;
  if (!gaps.number_key.starts_with('"')) {
    const std::string quote = gaps.string_key.substr(gaps.number_key.size());
    format.style = ArgumentFormat::Style::keyed;
    format.before_value = gaps.number_key;
    if (quote.size() > 1) format.raw_quote = quote;
  }
  return ArgumentExtent{format, begin, last + 1};
}

std::optional<ArgumentExtent> tagged_arguments(const ArgumentGaps& gaps) {
  const size_t begin = gaps.name.size() - shared_end(gaps.name, gaps.string_value);
  ArgumentFormat format{.style = ArgumentFormat::Style::tagged,
                        .before_key = gaps.name.substr(begin),
                        .before_value = gaps.number_key,
                        .before_string = gaps.string_key};
  format.after_value = gaps.string_value.substr(0, gaps.string_value.size() - format.before_key.size());
  const bool is_delimited = !trim(format.before_key).empty() && !trim(format.before_value).empty() &&
                            !trim(format.before_string).empty() && !trim(format.after_value).empty();
  if (!is_delimited || !gaps.last_value.starts_with(format.after_value)) return std::nullopt;
  return ArgumentExtent{format, begin, format.after_value.size()};
}

std::optional<ArgumentExtent> arguments_in(const ArgumentGaps& gaps) {
  const Text assignment = trim(gaps.number_key);
  const bool is_bracketed = assignment == "\":" || assignment == ":" || assignment == "=";
  return is_bracketed ? bracketed_arguments(gaps) : tagged_arguments(gaps);
}

class FormatProber {
 public:
  explicit FormatProber(const RenderSample& render) : render_(render) {}

  // Each finding shapes those after it.
  ReplyFormat run() {
    probe_thinking();
    turn_opening_ = without_thinking(after_question({}));
    const std::optional<Texts> answer = gaps_around(turn({.content = kAnswer}), {kAnswer});
    if (!answer) return format_;
    if (const std::string opening = own_part(answer->front()); !opening.empty()) {
      format_.content.openings = {opening};
    }
    probe_calls(answer->back());
    return format_;
  }

 private:
  [[nodiscard]] std::string after_question(std::optional<ChatMessage> reply) const {
    Conversation sample{.messages = {{.content = kQuestion}},
                        .tools = kTools,
                        .template_variables = R"({"enable_thinking": true})",
                        .add_generation_prompt = !reply};
    if (reply) sample.messages.push_back(*reply);
    return gaps_around(render_(sample), {kQuestion}).value_or(Texts(1)).back();
  }

  [[nodiscard]] std::string turn(ChatMessage reply, int calls = 0) const {
    reply.role = ChatRole::assistant;
    for (int i = 0; i < calls; ++i) {
      reply.tool_calls.push_back({fmt::format("{}{}", kIdStem, i), kName, kArguments});
    }
    return after_question(reply);
  }

  [[nodiscard]] std::string without_thinking(std::string text) const {
    for (const Text marker : {trim(format_.thinking.opening), trim(format_.thinking.closing)}) {
      if (const size_t at = text.find(marker); at != Text::npos) text.erase(at, marker.size());
    }
    return text;
  }

  // The end of a turn's head that the generation prompt leaves for the model to write.
  [[nodiscard]] std::string own_part(const std::string& head) const {
    const std::string bare = without_thinking(head);
    return as_phrase(without_leading_space(Text(bare).substr(shared_start(bare, turn_opening_))));
  }

  // Some templates show thoughts only before a call.
  void probe_thinking() {
    std::optional<Texts> gaps =
        gaps_around(turn({.content = kAnswer, .reasoning = kThought}), {kThought, kAnswer});
    if (!gaps) gaps = gaps_around(turn({.reasoning = kThought}, 1), {kThought, kName});
    if (!gaps) return;
    const Text before = (*gaps)[0];
    const Text after = (*gaps)[1];
    const size_t opening = before.find_last_of("<[");
    const Text closing = without_leading_space(after);
    if (opening == Text::npos || marker_size(before.substr(opening)) == 0 || marker_size(closing) == 0)
      return;
    const Text rest = without_leading_space(closing.substr(marker_size(closing)));
    // White space that the generation prompt lacks is the model's to write.
    const size_t prompted = std::min(opening, shared_start(before, after_question({})));
    const bool follows_space = trim(before.substr(prompted, opening - prompted)).empty();
    format_.thinking = {.opening = std::string(before.substr(follows_space ? prompted : opening)),
                        .closing = std::string(after.substr(0, after.size() - rest.size())),
                        .expected = true};
  }

  // What follows both an answer and a call ends the turn. The rest closes the one or the other.
  void probe_calls(Text after_answer) {
    const std::optional<Texts> one =
        gaps_around(turn({}, 1), {kName, "xqa", "xqfirst", "xqb", "70707", "xqc", "xqlast"});
    if (!one) return;
    const Texts& at = *one;
    const ArgumentGaps gaps{at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
    const std::optional<ArgumentExtent> arguments = arguments_in(gaps);
    if (!arguments) return;

    const Text after_call = Text(gaps.last_value).substr(arguments->end);
    const size_t turn_ending = shared_end(after_call, after_answer);
    if (!format_.content.openings.empty()) {
      format_.content.closing = trim(after_answer.substr(0, after_answer.size() - turn_ending));
    }
    const std::string opening = own_part(at[0]);
    CallFormat& calls = format_.calls;
    calls = {.openings = {opening},
             .after_name = {as_phrase(gaps.name.substr(0, arguments->begin))},
             .arguments = arguments->format,
             .closing = as_phrase(after_call.substr(0, after_call.size() - turn_ending))};
    if (const std::optional<Texts> two = gaps_around(turn({}, 2), {"xqlast", kName})) {
      calls.between = as_phrase(Text((*two)[1]).substr(std::min(arguments->end, (*two)[1].size())));
    }
    // Bare JSON within an answer is no call, unless the template puts calls there.
    if (marker_size(opening) > 0 || gaps_around(turn({.content = kAnswer}, 1), {kAnswer, kName})) {
      calls.late_opening = opening;
    }
  }

  const RenderSample& render_;
  ReplyFormat format_;
  std::string turn_opening_;  // from the question to the end of the generation prompt
};

}  // namespace

ReplyFormat probe_reply_format(const RenderSample& render) { return FormatProber(render).run(); }

}  // namespace sluice
