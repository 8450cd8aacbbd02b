#include "server/chat/known_formats.h"

#include <optional>

namespace sluice {
namespace {

struct KnownFormat {
  std::string_view telltale;
  std::optional<ThinkingFormat> thinking{};
  std::optional<ContentFormat> content{};
  std::optional<CallFormat> calls{};
};

// A reply is several messages, each on a channel. The recipient may come before the channel or after it.
KnownFormat gpt_oss() {
  constexpr const char* kNextMessage = "<|end|><|start|>assistant";
  return {.telltale = "<|channel|>final",
          .thinking = {{"<|channel|>analysis<|message|>", kNextMessage, true}},
          .content = {{{"<|channel|>final<|message|>", "<|channel|>commentary<|message|>"}, kNextMessage}},
          .calls = {{.openings = {" to=functions.", "<|channel|>commentary to=functions.",
                                  "<|channel|>analysis to=functions."},
                     .after_name = {"<|channel|>commentary json<|message|>", " <|constrain|> json<|message|>",
                                    "<|channel|>commentary <|constrain|> json<|message|>",
                                    "<|channel|>commentary<|message|>", " json<|message|>", "<|message|>"}}}};
}

// Its prompt ends with the first ">>>".
KnownFormat functionary() {
  return {.telltale = ">>>all",
          .content = {{.openings = {"all\n"}}},
          .calls = {{.openings = {""}, .late_opening = ">>>", .after_name = {"\n"}, .between = ">>>"}}};
}

KnownFormat granite() {
  constexpr const char* kOpening = R"(<|tool_call|> [{"name": ")";
  return {.telltale = "<|tool_call|> followed by a JSON list",
          .content = {{{"", "<response>"}, "</response>"}},
          .calls = {{.openings = {kOpening},
                     .late_opening = kOpening,
                     .after_name = {R"(", "arguments": )"},
                     .between = R"(}, {"name": ")",
                     .closing = "}]"}}};
}

KnownFormat liquid() {
  return {
      .telltale = "List of tools: ",
      .calls = {{.openings = {"<|tool_call_start|>["},
                 .late_opening = "<|tool_call_start|>[",
                 .after_name = {""},
                 .arguments = {.style = ArgumentFormat::Style::keyed, .brackets = "()", .before_value = "="},
                 .between = ", ",
                 .closing = "]<|tool_call_end|>"}}};
}

KnownFormat apriel() {
  return {.telltale = "[BEGIN FINAL RESPONSE]",
          .thinking = {{"Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n", true}},
          .content = {{.closing = "\n[END FINAL RESPONSE]"}}};
}

std::vector<KnownFormat> known_formats() {
  return {gpt_oss(),
          functionary(),
          granite(),
          liquid(),
          apriel(),
          {.telltale = "[/THINK]", .thinking = {{"[THINK]", "[/THINK]", true}}},
          {.telltale = "<|inner_suffix|>", .thinking = {{"<|inner_prefix|>", "<|inner_suffix|>", true}}}};
}

}  // namespace

void apply_known_formats(std::string_view source, ReplyFormat& format) {
  const auto mentions = [&](std::string_view text) { return source.find(text) != std::string_view::npos; };
  for (const KnownFormat& known : known_formats()) {
    if (!mentions(known.telltale)) continue;
    if (known.thinking) format.thinking = *known.thinking;
    if (known.content) format.content = *known.content;
    if (known.calls) format.calls = *known.calls;
  }
  format.thinking.expected |= mentions("<think>") || mentions("</think>");
  // Llama 3 may announce a call with this token.
  if (Phrases& openings = format.calls.openings; mentions("Environment: ipython") && !openings.empty()) {
    openings.push_back("<|python_tag|>" + openings.front());
  }
}

CallFormat generic_call_format() {
  const std::string opening = "<tool_call>\n{\"name\": \"";
  const std::string closing = "}\n</tool_call>";
  return {.openings = {opening},
          .late_opening = opening,
          .after_name = {R"(", "arguments": )"},
          .between = closing + "\n" + opening,
          .closing = closing};
}

}  // namespace sluice
