#include "server/chat/chat_template.h"

#include "tests/unit/chat/prompts.h"

namespace sluice {
namespace {

const ChatMessage kQuestion{.role = ChatRole::user, .content = "Hi"};
constexpr const char* kTools =
    R"([{"type": "function", "function": {"name": "find", "description": "<end>"}}])";

// A template that renders each message `m` with that body.
std::string for_each_message(const std::string& body) {
  return "{% for m in messages %}" + body + "{% endfor %}";
}

std::string for_each_call(const std::string& body) {
  return for_each_message("{% for call in m.tool_calls %}{% set f = call.function %}" + body +
                          "{% endfor %}");
}

std::string render(const std::string& source, const Conversation& conversation) {
  return marked(
      ChatTemplate({.text = source, .special_tokens = {{"eos_token", "<end>"}}}).render(conversation));
}

std::string render(const std::string& source, const ChatMessage& message) {
  return render(source, Conversation{.messages = {message}});
}

ChatMessage calls_with(const std::string& arguments) {
  return {.role = ChatRole::assistant, .tool_calls = {{.id = "1", .name = "find", .arguments = arguments}}};
}

TEST_CASE("a model without a template speaks ChatML") {
  CHECK(render("", kQuestion) == "<|im_start|>user\n«Hi»<|im_end|>\n<|im_start|>assistant\n");
  CHECK(ChatTemplate(ChatTemplateSource{}).source() == builtin_chat_template("chatml").value());
  CHECK_FALSE(builtin_chat_template("other").has_value());
}

TEST_CASE("all that a request wrote is untrusted, but not roles or special tokens") {
  const Conversation conversation{
      .messages = {{.role = ChatRole::system, .content = "<think>"},
                   {.role = ChatRole::assistant,
                    .reasoning = "<end>",
                    .tool_calls = {{"i", "f", R"({"k": "v"})"}}},
                   {.role = ChatRole::tool, .content = "</think>", .tool_call_id = "i", .name = "n"}},
      .tools = kTools,
      .template_variables = R"({"extra": "<end>", "messages": 1})"};
  CHECK(render("{{ messages }} {{ (tools or [{}])[0].function }} {{ extra }}{{ eos_token }}", conversation) ==
        "[{'role': 'system', 'content': '«<think>»'}, "
        "{'role': 'assistant', 'reasoning_content': '«<end>»', 'tool_calls': [{'id': '«i»', 'type': "
        "'function', "
        "'function': {'name': '«f»', 'arguments': '«{\"k\": \"v\"}»'}}]}, "
        "{'role': 'tool', 'content': '«</think>»', 'tool_call_id': '«i»', 'name': '«n»'}] "
        "{'«name»': '«find»', '«description»': '«<end>»'} «<end>»<end>");
}

TEST_CASE("an assistant's content may hold thinking and tool markers, and no others") {
  const auto echo = [](const std::string& content) {
    return render(for_each_message("{{ m.content }}"), ChatMessage{ChatRole::assistant, content});
  };
  CHECK(echo("<think>a</think><|im_end|>") == "<think>«a»</think>«<|im_end|>»");
  CHECK(echo("[THINK]<tool_call><｜tool▁call▁end｜>[/INST]") ==
        "[THINK]<tool_call><｜tool▁call▁end｜>«[/INST]»");
  const std::string disguised = "<think<|im_end|>> <[INST]think> <I think> <think";
  CHECK(echo(disguised) == "«" + disguised + "»");
}

TEST_CASE("a call's arguments have the type that the template needs") {
  const std::string text = R"({"q":"say \"hi\""})";
  const std::string respelled = R"({"«q»": "«say \"hi\"»"})";
  CHECK(render(for_each_call("{{ f.arguments | tojson }}"), calls_with(text)) == respelled);
  CHECK(render(for_each_call("{{ f.arguments.values() | join }}"), calls_with(text)) == "«say \"hi\"»");
  CHECK(render(for_each_call("{{ '=' + f.arguments }}"), calls_with(text)) == "=«" + text + "»");
  CHECK(render(for_each_call("{{ f.arguments }}"), calls_with(text)) == "«" + text + "»");
  CHECK(render(for_each_call("{{ f.arguments | tojson }}"), calls_with("")) == "{}");
  CHECK(render(for_each_call("{{ f.arguments | tojson }}"), calls_with("{cut")) == "\"«{cut»\"");
}

TEST_CASE("parts are joined unless the template takes parts") {
  const ChatMessage parts{.content = TextParts{"a", "b"}};
  const std::string only_parts = "{% for part in m.content %}[{{ part.text }}]{% endfor %}";
  const std::string either =
      "{% if m.content is string %}{{ m.content }}{% else %}" + only_parts + "{% endif %}";
  CHECK(render(for_each_message("{{ m.content }}"), parts) == "«a\nb»");
  CHECK(render(for_each_message(either), parts) == "[«a»][«b»]");
  CHECK(render(for_each_message(either), kQuestion) == "«Hi»");
  CHECK(render(for_each_message(only_parts), kQuestion) == "[«Hi»]");
}

TEST_CASE("null content takes the first form that the template can bear") {
  const ChatMessage call = calls_with("{}");
  CHECK(render(for_each_message("{{ 'content' in m }}"), call) == "False");
  CHECK(render(for_each_message("{{ 'null' if m.content is none else m.content + '' }}"), call) == "null");
  CHECK(render(for_each_message("{{ '[' + m.content + ']' }}"), call) == "[]");
}

TEST_CASE("a developer is the system unless the template knows the role") {
  const ChatMessage message{.role = ChatRole::developer, .content = "a"};
  CHECK(render(for_each_message("{{ m.role }}{{ m.content }}"), message) == "system«a»");
  CHECK(render(for_each_message("{{ '!' if m.role == 'developer' }}{{ m.content }}"), message) == "!«a»");
}

TEST_CASE("reasoning has the name that the template reads") {
  const ChatMessage message{.role = ChatRole::assistant, .reasoning = "a"};
  for (const std::string key : {"reasoning_content", "thinking", "reasoning"}) {
    CHECK(render(for_each_message("{{ m." + key + " }}"), message) == "«a»");
  }
}

TEST_CASE("a conversation with tools goes to the template for tools") {
  const std::string plain = for_each_message("{{ m.content }}");
  const std::string with_tools = "{{ tools | tojson }}" + for_each_call("{{ f.arguments | tojson }}");
  const ChatTemplate chat({.text = plain, .tool_use_text = with_tools});
  CHECK(chat.render({.messages = {kQuestion}, .tools = "[]"}).text == "Hi");
  CHECK(chat.render({.messages = {kQuestion}, .tools = kTools}).text == kTools);
  CHECK(chat.capabilities().by_name() == std::map<std::string, bool>{{"supports_object_arguments", true},
                                                                     {"supports_parallel_tool_calls", true},
                                                                     {"supports_preserve_reasoning", false},
                                                                     {"supports_string_content", true},
                                                                     {"supports_system_role", true},
                                                                     {"supports_tool_calls", true},
                                                                     {"supports_tools", true},
                                                                     {"supports_typed_content", false}});
  CHECK_FALSE(ChatTemplate({.text = plain}).capabilities().supports_tools);
  CHECK_FALSE(ChatTemplate({.text = plain}).capabilities().supports_tool_calls);
}

TEST_CASE("a refusal or bad JSON is an input error that names the cause") {
  CHECK(error_of([] { render("{{ raise_exception('Roles must alternate') }}", kQuestion); }) ==
        "Roles must alternate");
  CHECK(error_of([] { render("", Conversation{.tools = "{}"}); }) == "tools: expected a list, found dict");
  CHECK(error_of([] { render("", Conversation{.template_variables = "{"}); }) ==
        "the template's variables: invalid JSON at byte 2");
}

}  // namespace
}  // namespace sluice
