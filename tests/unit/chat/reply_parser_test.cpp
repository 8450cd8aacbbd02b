#include "server/chat/reply_parser.h"

#include <random>

#include "server/chat/known_formats.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

using Style = ArgumentFormat::Style;

const Toolbox kTools = {{"read", {{.named = {{"path", {.is_string = true}}}}}}, {"read_all", {}}};

ReplySyntax hermes() { return {{.calls = generic_call_format()}, kTools}; }

ReplySyntax known(std::string_view telltale) {
  ReplySyntax syntax{.tools = kTools};
  apply_known_formats(telltale, syntax.format);
  return syntax;
}

ReplySyntax tagged() {
  return {{.calls = {.openings = {"<call>\n<f="},
                     .late_opening = "<call>\n<f=",
                     .after_name = {">"},
                     .arguments = {.style = Style::tagged,
                                   .before_key = "\n<p=",
                                   .before_value = ">\n",
                                   .before_string = ">\n",
                                   .after_value = "\n</p>"},
                     .between = "\n</call>\n<call>\n<f=",
                     .closing = "\n</call>"}},
          kTools};
}

ReplySyntax raw_quoted() {
  return {{.calls = {.openings = {"<call>"},
                     .after_name = {""},
                     .arguments = {.style = Style::keyed, .raw_quote = "<q>", .before_value = ":"},
                     .closing = "</call>"}},
          kTools};
}

// The reply as "T:thoughts|C:content|name:arguments".
std::string parse(const ReplySyntax& syntax, const std::vector<std::string>& pieces,
                  std::string_view lead = "", bool by_choice = true) {
  using Kind = ReplyEvent::Kind;
  ReplyParser parser(syntax, lead);
  std::string out;
  Kind last = Kind::call;
  const auto add = [&](const std::vector<ReplyEvent>& events) {
    for (const ReplyEvent& event : events) {
      if (event.kind == Kind::call) {
        out += "|" + event.text + ":";
      } else {
        if (event.kind != last && event.kind != Kind::arguments)
          out += event.kind == Kind::content ? "|C:" : "|T:";
        out += event.text;
      }
      last = event.kind;
    }
  };
  for (const std::string& piece : pieces) add(parser.push(piece));
  add(parser.finish(by_choice));
  return out.empty() ? out : out.substr(1);
}

const std::string kCall =
    "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a}\"}}\n</tool_call>";
const std::string kParsedCall = R"(read:{"path": "a}"})";

TEST_CASE("thoughts, content and calls come apart, without the space around their markers") {
  CHECK(parse(hermes(), {"<think>\nHm.\n</think>\n\nLook.\n" + kCall + "\n" + kCall}) ==
        "T:Hm.|C:Look.|" + kParsedCall + "|" + kParsedCall);
  CHECK(parse(hermes(), {R"(<tool_call>{"name":"read_all","arguments":{}}</tool_call>)"}) == "read_all:{}");
}

TEST_CASE("what is not a call to a known tool is text, byte for byte") {
  for (const std::string text : {" a <think> b \n", "<tool_call>\n{\"name\": \"write\", \"arguments\": {}}",
                                 "a <tool_call> b", "<tool_call>\n{\"name\": \"re", "<thin"}) {
    CHECK(parse(hermes(), {text}) == "C:" + text);
  }
  CHECK(parse({{.calls = generic_call_format()}}, {kCall}) == "C:" + kCall);
}

TEST_CASE("a call within thinking counts only if the turn ends with it") {
  CHECK(parse(hermes(), {"<think>So\n" + kCall}) == "T:So|" + kParsedCall);
  CHECK(parse(hermes(), {"<think>" + kCall + " no, " + kCall}) == "T:" + kCall + " no,|" + kParsedCall);
  CHECK(parse(hermes(), {"<think>" + kCall + "</think>No."}) == "T:" + kCall + "|C:No.");
  CHECK(parse(hermes(), {"<think>" + kCall + " or not"}) == "T:" + kCall + " or not");
  CHECK(parse(hermes(), {"<think>" + kCall}, "", false) == "T:" + kCall);
  const std::string broken = R"(<tool_call>{"name": "read", "arguments": {oops}}</tool_call>)";
  CHECK(parse(hermes(), {"<think>" + broken}) == "T:" + broken);
}

TEST_CASE("a reply goes on from its lead, and does not repeat it") {
  CHECK(parse(hermes(), {" so</think>Yes"}, "<think>\nAnd ") == "T: so|C:Yes");
  CHECK(parse(hermes(), {"\nHm</think>Yes"}, "<think>") == "T:Hm|C:Yes");
  CHECK(parse(hermes(), {" upon"}, "Once \n") == "C: upon");
}

TEST_CASE("thinking can keep its markers") {
  ReplySyntax syntax = hermes();
  syntax.keeps_thinking_markers = true;
  CHECK(parse(syntax, {"<think>\nHm\n</think>\n\nYes"}) == "T:<think>\nHm\n</think>\n\n|C:Yes");
}

TEST_CASE("a string streams before its call is over") {
  const ReplySyntax syntax = tagged();
  ReplyParser parser(syntax);
  const std::vector<ReplyEvent> events = parser.push("<call>\n<f=read>\n<p=path>\nhalf");
  REQUIRE(events.size() == 2);
  CHECK(events[1].text == R"({"path": "half)");
}

TEST_CASE("a tagged value is a string if its parameter is one, or if it is nothing else") {
  const auto value = [](const std::string& key, const std::string& text) {
    return parse(tagged(), {"<call>\n<f=read>\n<p=" + key + ">\n" + text + "\n</p>\n</call>"});
  };
  CHECK(value("path", "\t  x = \"1\"\n\n") == R"(read:{"path": "\t  x = \"1\"\n\n"})");
  CHECK(value("path", "7") == R"(read:{"path": "7"})");
  CHECK(value("n", "7") == R"(read:{"n": 7})");
  CHECK(value("n", "007") == R"(read:{"n": "007"})");
  CHECK(value("n", "1] [2") == R"(read:{"n": "1] [2"})");
  CHECK(value("n", "{'a': [True, None]}") == R"(read:{"n": {"a": [true, null]}})");
  CHECK(parse(tagged(), {"<call>\n<f=read_all>\n</call>"}) == "read_all:{}");
}

TEST_CASE("a value on which signatures disagree comes last, as the one that fits reads it") {
  ReplySyntax syntax = tagged();
  const auto by_name = [](std::string_view arguments) { return arguments.ends_with("name\n</p>"); };
  syntax.tools["read"] = {{.named = {{"id", {.is_string = true}}}, .fits = by_name}, {.named = {{"id", {}}}}};
  const auto call = [&](const std::string& by) {
    return parse(syntax, {"<call>\n<f=read>\n<p=id>\n7\n</p>", "\n<p=by>\n" + by + "\n</p>\n</call>"});
  };
  CHECK(call("name") == R"(read:{"by": "name", "id": "7"})");
  CHECK(call("number") == R"(read:{"by": "number", "id": 7})");
}

TEST_CASE("Python's calls and raw strings become JSON") {
  CHECK(
      parse(known("List of tools: "),
            {R"x(<|tool_call_start|>[read(path='it\'s ")', n=(1, False)), read_all()]<|tool_call_end|>)x"}) ==
      R"x(read:{"path":"it's \")", "n":[1, false]}|read_all:{})x");
  CHECK(parse(raw_quoted(), {"<call>read{a b:[<q>\\\"}\n<q>],c:{d:-1}}</call>"}) ==
        R"(read:{"a b":["\\\"}\n"],"c":{"d":-1}})");
}

TEST_CASE("channels carry thoughts, a preamble and a call") {
  const std::string next = "<|end|><|start|>assistant";
  CHECK(parse(known("<|channel|>final"),
              {"<|channel|>analysis<|message|>Hm" + next + "<|channel|>commentary<|message|>Wait" + next +
               "<|channel|>commentary to=functions.read <|constrain|>json<|message|>{}"}) ==
        "T:Hm|C:Wait|read:{}");
  CHECK(parse(known("<|channel|>final"),
              {"<|channel|>final<|message|>Use to=functions.read json<|message|>{}"}) ==
        "C:Use to=functions.read json<|message|>{}");
}

TEST_CASE("any split of any reply parses to the same message") {
  const std::vector<std::string> noise = {" ",  "\n", "a", "<",    "\"",   "'",
                                          "\\", "{",  "}", "(",    ")",    "]",
                                          ",",  "=",  "7", "path", "True", std::string(kMostSpaces, ' ')};
  std::mt19937 random(1);
  const auto any_of = [&](const std::vector<std::string>& texts) { return texts[random() % texts.size()]; };
  for (const ReplySyntax& syntax : {hermes(), tagged(), raw_quoted(), known("<|channel|>final"),
                                    known(">>>all"), known("List of tools: ")}) {
    const auto& [thinking, content, calls] = syntax.format;
    const ArgumentFormat& arguments = calls.arguments;
    const std::string head =
        "read" + calls.after_name[0] +
        (arguments.style == Style::tagged ? arguments.before_key : arguments.brackets.substr(0, 1));
    const std::vector<std::string> parts = {
        thinking.opening,         thinking.closing,     content.closing,        calls.openings[0],
        calls.openings[0] + head, calls.between + head, calls.closing,          arguments.brackets.substr(1),
        arguments.raw_quote,      arguments.before_key, arguments.before_value, arguments.after_value};
    int with_calls = 0;
    for (int round = 0; round < 1500; ++round) {
      std::string reply;
      for (size_t count = random() % 14; count > 0; --count) {
        const std::string part = any_of(random() % 2 == 0 ? parts : noise);
        reply += random() % 8 == 0 ? part.substr(0, part.size() / 2) : part;
      }
      std::vector<std::string> pieces;
      for (size_t at = 0; at < reply.size(); at += pieces.back().size()) {
        pieces.push_back(reply.substr(at, 1 + random() % (1 + round % 9)));
      }
      const std::string whole = parse(syntax, {reply});
      CAPTURE(reply);
      REQUIRE(parse(syntax, pieces) == whole);
      with_calls += whole.starts_with("read:") ? 1 : 0;
    }
    CHECK(with_calls > 20);
  }
}

}  // namespace
}  // namespace sluice
