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
  Phrases after_name;
  for (const std::string channel : {"<|channel|>commentary", "<|channel|>analysis", ""}) {
    for (const char* type : {" json", " <|constrain|> json", ""})
      after_name.push_back(channel + type + "<|message|>");
  }
  return {.telltale = "<|channel|>final",
          .thinking = {{"<|channel|>analysis<|message|>", kNextMessage, true}},
          .content = {{{"<|channel|>final<|message|>", "<|channel|>final <|constrain|> json<|message|>",
                        "<|channel|>commentary<|message|>"},
                       kNextMessage}},
          .calls = {{.openings = {" to=functions.", "<|channel|>commentary to=functions.",
                                  "<|channel|>analysis to=functions."},
                     .after_name = std::move(after_name)}}};
}

// Its prompt ends with the first ">>>".
KnownFormat functionary() {
  return {.telltale = ">>>all",
          .content = {{.openings = {"all\n"}}},
          .calls = {{.openings = {""}, .late_opening = ">>>", .after_name = {"\n"}, .between = ">>>"}}};
}

// Its template asks for the control token, but IBM's own parser looks for the plain tag.
KnownFormat granite() {
  constexpr const char* kOpening = R"(<|tool_call|> [{"name": ")";
  return {.telltale = "<|tool_call|> followed by a JSON list",
          .content = {{{"", "<response>"}, "</response>"}},
          .calls = {{.openings = {kOpening, R"(<tool_call> [{"name": ")"},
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

// Llama 3 may announce a call with a token, indent it, and give its type before its name.
void add_llama_openings(Phrases& openings) {
  if (openings != Phrases{R"({"name": ")"}) return;
  for (const std::string tag : {"", "<|python_tag|>"}) {
    for (const char* type : {"", R"("type": "function", )"})
      openings.push_back(tag + "{ " + type + R"("name": ")");
  }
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
  if (mentions("Environment: ipython")) add_llama_openings(format.calls.openings);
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
