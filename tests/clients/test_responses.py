"""OpenAI's Responses API, through its own client and against its specification."""

import itertools
import json
from typing import Literal

import openai
import pydantic
import pytest

from tests.clients.scripts import AFTER_RESULTS, GREETING, HI, NUMBERS, TWO_CALLS, call

ADD = {"type": "function", "name": "add", "parameters": NUMBERS}
PATCH = {"type": "custom", "name": "patch", "format": {"type": "text"}}
FILES = {
    "type": "namespace",
    "name": "files",
    "description": "Files",
    "tools": [{"type": "function", "name": name, "parameters": NUMBERS} for name in ("read", "add")],
}
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}


def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def respond(server, stream, **fields):
    responses = client(server).responses
    if not stream:
        return responses.create(model="m", **fields)
    with responses.stream(model="m", **fields) as events:
        return list(events)[-1].response


def test_thinking_and_text_are_separate_items(saying, stream):
    response = respond(saying(*GREETING), stream, input="Hi")
    assert (response.status, response.output_text) == ("completed", "Hello world.")
    assert [item.type for item in response.output] == ["reasoning", "message"]
    assert response.output[0].content[0].text == "Let me see."
    assert response.usage.output_tokens == len(GREETING) + 1
    assert 0 < response.usage.output_tokens_details.reasoning_tokens <= response.usage.output_tokens


def test_an_effort_of_none_turns_thinking_off(saying, stream):
    response = respond(saying(*GREETING), stream, input="Hi", reasoning={"effort": "none"})
    assert [item.type for item in response.output] == ["message"]


def test_a_tool_loop_sends_the_output_back_as_input(saying, stream):
    server = saying(*TWO_CALLS)
    first = respond(server, stream, input=HI, tools=[ADD])
    calls = [item for item in first.output if item.type == "function_call"]
    assert [json.loads(item.arguments) for item in calls] == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    assert calls[0].call_id != calls[1].call_id
    results = [{"type": "function_call_output", "call_id": item.call_id, "output": "3"} for item in calls]
    second = respond(server, stream, input=[*HI, *first.output, *results], tools=[ADD])
    assert second.output_text == AFTER_RESULTS
    assert second.usage.input_tokens_details.cached_tokens >= first.usage.input_tokens


def test_items_are_opened_filled_and_closed_one_at_a_time(saying):
    reply = saying(*TWO_CALLS).post("/v1/responses", {"input": "Hi", "tools": [ADD], "stream": True})
    events = reply.events
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [line[7:] for line in reply.text.split("\n") if line.startswith("event: ")] == [
        event["type"] for event in events
    ]

    def item(*stages):
        return ["output_item.added", *stages, "output_item.done"]

    def part(name):
        return item("content_part.added", f"{name}.delta", f"{name}.done", "content_part.done")

    arguments = item("function_call_arguments.delta", "function_call_arguments.done")
    assert [name.removeprefix("response.") for name, _ in itertools.groupby(e["type"] for e in events)] == [
        *("created", "in_progress"),
        *(part("reasoning_text") + part("output_text") + arguments + arguments),
        "completed",
    ]
    output = events[-1]["response"]["output"]
    assert [event["item"] for event in events if event["type"] == "response.output_item.done"] == output
    for index, done in enumerate(output):
        own = [event for event in events if event.get("item_id") == done["id"]]
        assert {event["output_index"] for event in own} == {index}
        text = done.get("arguments") or done["content"][0]["text"]
        assert "".join(event.get("delta", "") for event in own) == text


@pytest.mark.parametrize("length", [None, 6])
def test_replies_and_events_match_the_specification(saying, conforms, length):
    server = saying(*TWO_CALLS[:-2], *call("patch", input="+x"))
    body = {"input": "Hi", "tools": [ADD, PATCH, FILES], "max_output_tokens": length, "top_logprobs": 2}
    conforms(server.call("/v1/responses", **body), "Response")
    for event in server.post("/v1/responses", body | {"stream": True}).events:
        conforms(event, "ResponseStreamEvent")
    conforms(server.call("/v1/responses/input_tokens", **body), "TokenCountsResource")


def test_a_reply_that_is_cut_short_is_incomplete(saying, stream):
    response = respond(saying(*GREETING), stream, input="Hi", max_output_tokens=5)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert [item.status for item in response.output] == ["completed", "incomplete"]
    assert response.output_text == "Hello"


def test_logprobs_spell_the_text(saying, stream):
    response = respond(saying("Hello", " world."), stream, input="Hi", top_logprobs=3)
    tokens = response.output[0].content[0].logprobs
    assert [(token.token, len(token.top_logprobs)) for token in tokens] == [("Hello", 3), (" world.", 3)]


def test_functions_in_a_namespace_are_callable_and_hosted_tools_are_reported(saying):
    server = saying(*call("add", a=1, b=2), *call("files__read", a=3, b=4), *call("files__add", a=5, b=6))
    reply = server.post("/v1/responses", {"input": "Hi", "tools": [ADD, {"type": "web_search"}, FILES]})
    assert [(item.get("namespace"), item["name"]) for item in reply.json["output"]] == [
        (None, "add"),
        ("files", "read"),
        ("files", "add"),
    ]
    assert reply.headers["X-Skipped-Tools"] == "web_search"
    assert [tool["type"] for tool in reply.json["tools"]] == ["function", "namespace"]


def test_a_custom_tool_gets_free_text(saying, stream):
    text = '*** Begin\n+"a"\\\n'
    server = saying(*call("patch", input=text))
    [item] = respond(server, stream, input=HI, tools=[PATCH]).output
    assert (item.type, item.name, item.input) == ("custom_tool_call", "patch", text)
    result = {"type": "custom_tool_call_output", "call_id": item.call_id, "output": "done"}
    assert respond(server, stream, input=[*HI, item, result], tools=[PATCH]).output_text == AFTER_RESULTS


@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "name": "clock"},
        {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "clock"}]},
    ],
)
def test_a_choice_of_tool_overrules_the_model(saying, choice):
    tools = [ADD, {"type": "function", "name": "clock"}]
    response = respond(
        saying(*call("add", a=1, b=2)),
        False,
        input="Hi",
        tools=tools,
        tool_choice=choice,
        parallel_tool_calls=False,
        reasoning={"effort": "none"},
        max_output_tokens=200,
    )
    assert [item.name for item in response.output if item.type == "function_call"] == ["clock"]


def test_a_text_format_holds_the_reply_to_a_schema(noise):
    class Answer(pydantic.BaseModel):
        colour: Literal["red", "green"]

    responses = client(noise).responses
    fields = {"model": "m", "input": "Hi", "text_format": Answer, "reasoning": {"effort": "none"}}
    whole = responses.parse(**fields).output_parsed
    with responses.stream(**fields) as events:
        assert isinstance(whole, Answer) and events.get_final_response().output_parsed == whole


def test_an_image_from_a_tool_becomes_a_placeholder(noise):
    def reply(output):
        asked = {"type": "function_call", "call_id": "1", "name": "add", "arguments": "{}"}
        result = {"type": "function_call_output", "call_id": "1", "output": output}
        return respond(noise, False, input=[*HI, asked, result], max_output_tokens=20).output_text

    assert reply([IMAGE]) == reply("[input_image left out: this model reads only text]") != reply("")


@pytest.mark.parametrize(
    ("fields", "blamed"),
    [
        ({"input": None}, "input"),
        ({"input": []}, "input"),
        ({"input": [{"role": "user", "content": [IMAGE]}]}, "input[0].content[0]"),
        ({"input": [*HI, {"type": "item_reference", "id": "msg_1"}]}, "input[1]"),
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"background": True}, "background"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
        ({"tools": [ADD, ADD]}, "tools[1].name"),
        ({"tools": [{"type": "a\r\nb: c"}]}, "tools[0].type"),
        ({"tool_choice": {"type": "web_search"}}, "tool_choice.type"),
    ],
)
def test_a_refusal_names_the_field(noise, fields, blamed):
    reply = noise.post("/v1/responses", {"input": "Hi"} | fields)
    assert (reply.status, reply.json["error"]["param"]) == (400, blamed)
