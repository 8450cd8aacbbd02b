"""Anthropic's Messages API, through its own client, which is told to validate every reply."""

import itertools
import json

import anthropic
import jsonschema
import pytest

from tests.clients.scripts import AFTER_RESULTS, COLOUR, GREETING, HI, NUMBERS, TWO_CALLS, call

ADD = {"name": "add", "input_schema": NUMBERS}
CLOCK = {"name": "clock", "input_schema": {"type": "object", "properties": {}}}
THINK = {"type": "adaptive"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def client(server, key="none"):
    return anthropic.Anthropic(
        base_url=server.url, api_key=key, max_retries=0, _strict_response_validation=True
    )


def ask(server, stream=False, **fields):
    fields = {"model": "m", "max_tokens": 200, "messages": HI} | fields
    if not stream:
        return client(server).messages.create(**fields)
    with client(server).messages.stream(**fields) as events:
        return events.get_final_message()


def test_thinking_comes_only_when_it_is_asked_for(saying, stream):
    server = saying(*GREETING)
    plain = ask(server, stream)
    assert ([block.text for block in plain.content], plain.stop_reason) == (["Hello world."], "end_turn")
    thought, text = ask(server, stream, thinking=THINK).content
    assert (thought.thinking, text.text) == ("Let me see.", "Hello world.")
    assert thought.signature


def test_thinking_keeps_to_its_budget(saying):
    server = saying("<think>", *"abcdefghij", "</think>", "Done.")
    thought, text = ask(server, thinking={"type": "enabled", "budget_tokens": 3}).content
    assert "abc".startswith(thought.thinking) and text.text == "Done."


def test_a_tool_loop_sends_the_blocks_back(saying, stream):
    server = saying(*TWO_CALLS)
    first = ask(server, stream, tools=[ADD], thinking=THINK)
    uses = [block for block in first.content if block.type == "tool_use"]
    assert ([use.input for use in uses], first.stop_reason) == (
        [{"a": 1, "b": 2}, {"a": 3, "b": 4}],
        "tool_use",
    )
    results = [{"type": "tool_result", "tool_use_id": use.id, "content": "3"} for use in uses]
    history = [*HI, {"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    second = ask(server, stream, tools=[ADD], thinking=THINK, messages=history)
    assert second.content[0].text == AFTER_RESULTS


def test_each_block_stops_before_the_next_starts(saying):
    body = {"messages": HI, "tools": [ADD], "thinking": THINK, "stream": True}
    events = saying(*TWO_CALLS).post("/v1/messages?beta=true", body).events
    steps = [step for step, _ in itertools.groupby((event["type"], event.get("index")) for event in events)]
    blocks = [(f"content_block_{stage}", index) for index in range(4) for stage in ("start", "delta", "stop")]
    assert steps == [("message_start", None), *blocks, ("message_delta", None), ("message_stop", None)]


@pytest.mark.parametrize(
    ("choice", "called"),
    [
        ({"type": "auto"}, ["add", "add"]),
        ({"type": "any"}, ["add", "add"]),
        ({"type": "auto", "disable_parallel_tool_use": True}, ["add"]),
        ({"type": "tool", "name": "clock"}, ["clock"]),
        ({"type": "none"}, []),
    ],
)
def test_every_form_of_tool_choice_is_obeyed(saying, choice, called):
    server = saying(*call("add", a=1, b=2), *call("add", a=3, b=4))
    message = ask(server, tools=[ADD, CLOCK], tool_choice=choice)
    assert [block.name for block in message.content if block.type == "tool_use"] == called


def test_a_tool_that_only_anthropic_runs_is_skipped_and_reported(saying):
    tools = [{"type": "web_search_20250305", "name": "web_search"}, ADD]
    reply = saying(*call("add", a=1, b=2)).post("/v1/messages", {"messages": HI, "tools": tools})
    assert (reply.json["stop_reason"], reply.headers["X-Skipped-Tools"]) == (
        "tool_use",
        "web_search_20250305",
    )


def test_a_stop_sequence_ends_the_text_and_not_the_thinking(saying, stream):
    server = saying("<think>", "Q:", " hm", "</think>", "7 ", "Q", ": more")
    message = ask(server, stream, thinking=THINK, stop_sequences=["Q:"])
    assert (message.content[0].thinking, message.content[1].text) == ("Q: hm", "7 ")
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "Q:")


def test_a_cut_reply_says_which_limit_it_met(saying, noise, stream):
    cut = ask(saying(*call("add", a=1, b=2)), stream, tools=[ADD], max_tokens=1)
    assert (cut.stop_reason, cut.content[0].name) == ("max_tokens", "add")
    full = ask(noise, stream, system="x" * 2000, extra_body={"ignore_eos": True})
    assert full.stop_reason == "model_context_window_exceeded"


def test_a_prefill_is_continued_and_not_repeated(saying, stream):
    history = [*HI, {"role": "assistant", "content": "It is ("}]
    assert ask(saying("Say", "(", "B)"), stream, messages=history).content[0].text == "B)"


def test_an_output_format_holds_the_reply_to_a_schema(noise, stream):
    message = ask(noise, stream, output_config={"format": {"type": "json_schema", "schema": COLOUR}})
    jsonschema.validate(json.loads(message.content[0].text), COLOUR)


@pytest.mark.parametrize("as_blocks", [True, False])
def test_a_changing_billing_line_leaves_the_prompt_cached(noise, stream, as_blocks):
    def usage(stamp):
        texts = [f"x-anthropic-billing-header: cc_version=2.1.{stamp}; cch={stamp};", "Be brief. " * 50]
        system = [{"type": "text", "text": text} for text in texts] if as_blocks else "\n".join(texts)
        return ask(noise, stream, system=system, max_tokens=1).usage

    usage("a1b2c")
    second = usage("9f8e7")
    assert second.input_tokens == 1 and second.cache_read_input_tokens > 400


def test_counted_tokens_are_those_that_a_message_uses(noise):
    fields = {"system": "Be brief.", "tools": [ADD], "messages": HI}
    usage = ask(noise, max_tokens=1, **fields).usage
    counted = client(noise).messages.count_tokens(model="m", **fields).input_tokens
    assert counted == usage.input_tokens + usage.cache_read_input_tokens


def test_images_and_references_from_a_tool_become_text(noise):
    def reply(content):
        use = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "add", "input": {}}]}
        result = {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": content}],
        }
        return ask(noise, messages=[*HI, use, result], max_tokens=20).content

    assert reply([IMAGE]) == reply("[image left out: this model reads only text]") != reply("")
    assert reply([{"type": "tool_reference", "tool_name": "add"}]) == reply("The tool add can be called.")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"messages": []}, "'messages'"),
        (
            {"messages": [{"role": "user", "content": [IMAGE]}]},
            "'messages[0].content[0]' asks for content of type 'image'",
        ),
        ({"messages": [{"role": "tool", "content": "3"}]}, "'messages[0].role'"),
        ({"thinking": {"type": "deep"}}, "'thinking.type'"),
        ({"tools": [ADD], "tool_choice": {"type": "tool", "name": "absent"}}, "absent"),
    ],
)
def test_a_refusal_has_anthropics_shape_and_names_the_cause(noise, fields, named):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        ask(noise, **fields)
    body = refusal.value.body
    assert (body["type"], body["error"]["type"]) == ("error", "invalid_request_error")
    assert named in body["error"]["message"]


def test_the_key_is_checked(start, noise_gguf):
    server = start("-m", noise_gguf, "--api-key", "secret")
    assert client(server, "secret").messages.count_tokens(model="m", messages=HI).input_tokens > 0
    with pytest.raises(anthropic.AuthenticationError) as refusal:
        client(server, "wrong").messages.count_tokens(model="m", messages=HI)
    assert refusal.value.body["error"]["type"] == "authentication_error"
