"""Tool calls on OpenAI's chat route."""

import json

import jsonschema
import pytest

from tests.support.chats import HI, JSON_TEMPLATE, STRING, XML_TEMPLATE, ask, json_call, tool, xml_call

CHAT = "/v1/chat/completions"
ADD = tool("add", a={"type": "integer"}, b={"type": "integer"})
READ = tool("read", path=STRING)
EDIT = tool("edit", path=STRING, old=STRING, new=STRING)
BOTH_STYLES = pytest.mark.parametrize(
    ("template", "call"), [(JSON_TEMPLATE, json_call), (XML_TEMPLATE, xml_call)], ids=["json", "xml"]
)


def named(name):
    return {"type": "function", "function": {"name": name}}


def test_arguments_are_a_string_of_json(saying, stream):
    reply = ask(saying(json_call("add", a=1, b=2)), stream, tools=[ADD], tool_choice="required")
    assert reply["tool_calls"][0]["function"]["arguments"] == '{"a": 1, "b": 2}'
    assert reply["finish_reason"] == "tool_calls" and not reply["content"]


@BOTH_STYLES
def test_two_calls_in_a_turn_stay_apart(saying, stream, template, call):
    server = saying("Reading.\n", call("read", path="a"), call("read", path="b"), template=template)
    reply = ask(server, stream, tools=[READ])
    assert (reply["content"], reply["calls"]) == (
        "Reading.",
        [("read", {"path": "a"}), ("read", {"path": "b"})],
    )
    assert len({call["id"] for call in reply["tool_calls"]}) == 2


def test_calls_stream_as_they_are_written_and_as_the_specification_says(saying, conforms):
    first = json_call("read", path="a b")
    server = saying(*first.partition(" b"), json_call("read", path="c"))
    conforms(server.call(CHAT, messages=HI, tools=[READ]), "CreateChatCompletionResponse")
    chunks = server.post(CHAT, {"messages": HI, "tools": [READ], "stream": True}).events[:-1]
    for chunk in chunks:
        conforms(chunk, "CreateChatCompletionStreamResponse")
    calls = [call for chunk in chunks for call in chunk["choices"][0]["delta"].get("tool_calls", [])]
    assert [(call["index"], "id" in call, call["function"]["arguments"]) for call in calls] == [
        *[(0, True, ""), (0, False, '{"path": "a'), (0, False, " b"), (0, False, '"}')],
        *[(1, True, ""), (1, False, '{"path": "c"}')],
    ]


def test_the_choice_of_tool_is_obeyed(saying):
    server = saying(json_call("weather"))
    tools = [tool("clock"), tool("weather")]
    assert ask(server, tools=tools)["calls"] == [("weather", {})]
    assert ask(server, tools=tools, tool_choice=named("clock"), reasoning_effort="none")["calls"] == [
        ("clock", {})
    ]
    assert ask(server, tools=tools, tool_choice="none")["calls"] == []
    refused = server.post(CHAT, {"messages": HI, "tools": tools, "tool_choice": named("radio")})
    assert refused.status == 400 and "radio" in refused.json["error"]["message"]


def test_parallel_calls_can_be_forbidden(saying):
    server = saying(json_call("read", path="a"), json_call("read", path="b"))
    assert ask(server, tools=[READ], parallel_tool_calls=False)["calls"] == [("read", {"path": "a"})]


def test_a_model_that_may_not_call_cannot_write_the_token_for_a_call(saying):
    template = JSON_TEMPLATE.replace("<tool_call>", "<|call_here|>")
    server = saying(
        "<|call_here|>", json_call("read", path="a").removeprefix("<tool_call>"), template=template
    )
    assert ask(server, tools=[READ])["calls"] == [("read", {"path": "a"})]
    assert "call_here" not in ask(server, tools=[READ], tool_choice="none", temperature=0)["content"]


def test_tagged_strings_arrive_byte_for_byte(saying, stream):
    arguments = {"path": "007", "old": "\t  x = 1\n\n", "new": "true"}
    tools = [tool("edit", path=STRING, old=STRING, new={"anyOf": [STRING, {"type": "null"}]})]
    reply = ask(saying(xml_call("edit", **arguments), template=XML_TEMPLATE), stream, tools=tools)
    assert reply["calls"] == [("edit", arguments)]


@BOTH_STYLES
def test_arguments_may_come_in_any_order(saying, template, call):
    arguments = {"new": "n", "path": "p", "old": "o"}
    assert ask(saying(call("edit", **arguments), template=template), tools=[EDIT])["calls"] == [
        ("edit", arguments)
    ]


@pytest.mark.parametrize("template", [JSON_TEMPLATE, XML_TEMPLATE], ids=["json", "xml"])
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_a_model_that_babbles_after_the_marker_still_makes_valid_calls(saying, template, choice):
    offer = tool(
        "set",
        mode={"enum": ["on", "off", 3, None]},
        code={"type": "string", "pattern": "^[0-9]{2}$"},
        sizes={"type": "array", "items": {"type": "integer", "minimum": 1, "maximum": 9}, "maxItems": 2},
        loud={"type": "boolean"},
    )
    server = saying("<tool_call>", template=template)
    for seed in range(8):
        reply = ask(
            server,
            tools=[offer],
            tool_choice=choice,
            parallel_tool_calls=False,
            seed=seed,
            top_k=0,
            max_tokens=900,
        )
        [(_, arguments)] = reply["calls"]
        jsonschema.validate(arguments, offer["function"]["parameters"])


@BOTH_STYLES
def test_no_list_of_tools_is_too_large_or_too_odd(saying, template, call):
    odd = [
        tool("empty"),
        {"type": "function", "function": {"name": "bare"}},
        tool("long", inner={"type": "object", "properties": {"text": STRING | {"maxLength": 100000}}}),
        tool("unenforceable", a={"type": "array", "uniqueItems": True}, b={"$ref": "#/nowhere"}),
    ]
    tools = [*odd, *(tool(f"read{number}", path=STRING) for number in range(36))]
    server = saying(call("bare"), call("read3", path="a"), call("read35", path="b"), template=template)
    assert ask(server, tools=tools)["calls"] == [
        ("bare", {}),
        ("read3", {"path": "a"}),
        ("read35", {"path": "b"}),
    ]


def test_a_call_that_is_cut_short_says_so(saying):
    server = saying(*json_call("read", path="a b").partition(" b"))
    [choice] = server.call(CHAT, messages=HI, tools=[READ], max_tokens=1)["choices"]
    assert choice["finish_reason"] == "length"
    assert choice["message"]["tool_calls"][0]["function"]["arguments"] == '{"path": "a'


def test_a_stop_string_does_not_cut_arguments(saying):
    assert ask(saying(json_call("read", path="a")), tools=[READ], stop="path")["calls"] == [
        ("read", {"path": "a"})
    ]


def test_each_choice_has_its_own_calls(saying):
    choices = saying(json_call("read", path="a")).call(CHAT, messages=HI, tools=[READ], n=2)["choices"]
    calls = [call for choice in choices for call in choice["message"]["tool_calls"]]
    assert [json.loads(call["function"]["arguments"]) for call in calls] == [{"path": "a"}] * 2
    assert calls[0]["id"] != calls[1]["id"]


def test_a_schema_for_the_answer_leaves_room_for_a_call(saying):
    answer = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"const": 7}}}
    assert ask(saying(json_call("read", path="a")), tools=[READ], response_format=answer)["calls"]
    no_markers = {"logit_bias": {str(ord("<")): False}, "reasoning_effort": "none"}
    reply = ask(saying("Hello"), tools=[READ], response_format=answer, **no_markers)
    assert json.loads(reply["content"]) == 7


def test_a_grammar_cannot_be_given_with_tools(tiny):
    refused = tiny.post(CHAT, {"messages": HI, "tools": [READ], "grammar": 'root ::= "a"'})
    assert (refused.status, refused.json["error"]["param"]) == (400, "grammar")


def test_a_template_without_tools_gets_the_generic_format(saying):
    server = saying(json_call("read", path="a"), flags=("--chat-template", "chatml"))
    reply = ask(server, tools=[READ])
    assert reply["calls"] == [("read", {"path": "a"})]
    history = [
        *HI,
        {"role": "assistant", "tool_calls": reply["tool_calls"]},
        {"role": "tool", "content": "found"},
    ]
    prompt = server.call("/apply-template", messages=history, tools=[READ])["prompt"]
    assert json.dumps(READ["function"]) in prompt.split("<|im_end|>")[0]
    assert prompt.endswith(
        f"assistant\n{json_call('read', path='a')}<|im_end|>\n"
        "<|im_start|>user\n<tool_response>\nfound\n</tool_response><|im_end|>\n<|im_start|>assistant\n"
    )
