"""A model's thoughts, and the continuing of a final assistant message."""

import json

import pytest

from tests.support.chats import HI, JSON_TEMPLATE, STRING, ask, json_call, tool

CHAT = "/v1/chat/completions"
THINKS = ("<think>", "Let me", " see.", "</think>", "Seven.")
READ = tool("read", path=STRING)
# A template that opens the thinking itself, and cannot be told not to.
ALWAYS_THINKS = JSON_TEMPLATE.replace("'<think></think>' if enable_thinking is false else ''", "'<think>'")
NEVER_TOLD = JSON_TEMPLATE.replace("enable_thinking is false", "false")


def parts(reply):
    return reply.get("reasoning_content"), reply["content"]


def begun(**fields):
    return [*HI, {"role": "assistant", **fields}]


@pytest.mark.parametrize(
    "template", [JSON_TEMPLATE, ALWAYS_THINKS, NEVER_TOLD], ids=["asked", "always", "unasked"]
)
def test_thoughts_have_their_own_field_and_can_be_switched_off(saying, stream, template):
    server = saying(*THINKS, template=template)
    assert parts(ask(server, stream)) == ("Let me see.", "Seven.")
    for off in ({"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}):
        assert parts(ask(server, stream, **off)) == (None, "Seven.")


def test_a_request_overrides_the_flags_for_thinking(saying):
    server = saying(*THINKS, flags=("--reasoning", "off", "--reasoning-format", "none"))
    on = {"chat_template_kwargs": {"enable_thinking": True}}
    assert parts(ask(server)) == parts(ask(server, reasoning_effort="high")) == (None, "Seven.")
    assert parts(ask(server, **on)) == (None, "".join(THINKS))
    assert parts(ask(server, **on, reasoning_format="deepseek")) == ("Let me see.", "Seven.")


def test_an_effort_reaches_the_template(saying):
    server = saying("a", template="{{ reasoning_effort }} {{ enable_thinking }}")
    assert server.call("/apply-template", messages=HI, reasoning_effort="low")["prompt"] == "low True"


@pytest.mark.parametrize(
    "keeps",
    [
        *(f"{name} | default(DEFAULT)" for name in ("preserve_thinking", "keep_past_thinking")),
        *(
            f"not {name} | default(not DEFAULT)"
            for name in ("clear_thinking", "drop_thinking", "truncate_history_thinking")
        ),
    ],
)
@pytest.mark.parametrize("flag", ["--reasoning-preserve", "--no-reasoning-preserve"])
def test_a_flag_decides_whether_earlier_thoughts_are_kept(saying, keeps, flag):
    wanted = flag == "--reasoning-preserve"
    condition = f"({keeps.replace('DEFAULT', str(not wanted))} or loop.index0 > last.question)"
    server = saying(
        "a", template=JSON_TEMPLATE.replace("loop.index0 > last.question", condition), flags=[flag]
    )
    history = [*begun(reasoning_content="Long ago.", content="Hello."), *HI]
    assert ("Long ago." in server.call("/apply-template", messages=history)["prompt"]) == wanted


def test_a_stop_string_applies_to_the_answer_and_not_to_thoughts(saying, stream):
    server = saying("<think>", "Q: why?", "</think>", "7 Q", ": more", " and more")
    reply = ask(server, stream, stop="Q:")
    assert (*parts(reply), reply["finish_reason"]) == ("Q: why?", "7 ", "stop")
    whole = server.call(CHAT, messages=HI, stop="Q:", logprobs=True)
    assert whole["usage"]["completion_tokens"] == 5
    assert whole["choices"][0]["logprobs"]["content"][-1]["token"] == "7 Q"


def test_a_call_that_ends_unclosed_thinking_counts_and_a_quoted_one_does_not(saying, stream):
    call = json_call("read", path="a")
    made = ask(saying("<think>", call), stream, tools=[READ])
    assert (made["calls"], made["finish_reason"]) == ([("read", {"path": "a"})], "tool_calls")
    quoted = ask(saying("<think>", call, "</think>", "No."), stream, tools=[READ])
    assert (*parts(quoted), quoted["calls"]) == (call, "No.", [])


@pytest.mark.parametrize("template", [JSON_TEMPLATE, ALWAYS_THINKS], ids=["asked", "always"])
def test_endless_thinking_is_closed_at_its_budget(saying, template):
    endless = {"hm ": "hm ", "</think>": "Seven."}
    server = saying("<think>", "hm ", also=endless, template=template, flags=("--reasoning-budget", 5))
    assert parts(ask(server, max_tokens=200)) == ("hm hm hm hm hm", "Seven.")
    reply = ask(server, reasoning_budget_tokens=32, max_tokens=200, tools=[READ])
    assert (reply["reasoning_content"].count("hm"), reply["content"]) == (32, "Seven.")
    assert ask(server, reasoning_budget_tokens=-1, max_tokens=20)["finish_reason"] == "length"


def test_a_budget_never_cuts_a_character_and_leaves_an_answer_alone(saying):
    server = saying("<think>", *(bytes([byte]) for byte in "語".encode()), "more", "</think>", "Seven.")
    assert parts(ask(server, thinking_budget_tokens=1, tools=[READ])) == ("語", "Seven.")
    assert ask(saying("Say ", "<think>", "aloud"), thinking_budget_tokens=0)["content"] == "Say <think>aloud"


@pytest.mark.parametrize("template", [JSON_TEMPLATE, ALWAYS_THINKS], ids=["asked", "always"])
@pytest.mark.parametrize("thinking", [True, False])
def test_a_schema_holds_the_answer_and_not_the_thoughts(saying, stream, template, thinking):
    schema = {"properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
    # After a good start, the model would write what the schema forbids.
    server = saying("<think>", "Not JSON.", "</think>", '{"n": 1', '"x"}', template=template)
    reply = ask(
        server,
        stream,
        response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": schema}},
        chat_template_kwargs={"enable_thinking": thinking},
        logit_bias={str(ord("}")): 10},
    )
    assert json.loads(reply["content"]) == {"n": 1}
    assert reply.get("reasoning_content") == ("Not JSON." if thinking else None)


@pytest.mark.parametrize(
    ("fields", "written"),
    [
        ({"content": "Once "}, "Once "),
        ({"reasoning_content": "So"}, "<think>So"),
        ({"content": "<think>So"}, "<think>So"),
        ({"reasoning_content": "So", "content": "Once"}, "<think>So</think>Once"),
    ],
)
def test_a_final_assistant_message_ends_the_prompt(saying, fields, written):
    server = saying("a")
    for variables in ({}, {"enable_thinking": True}):
        prompt = server.call("/apply-template", messages=begun(**fields), chat_template_kwargs=variables)[
            "prompt"
        ]
        assert prompt == "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n" + written


@pytest.mark.parametrize("template", [JSON_TEMPLATE, ALWAYS_THINKS], ids=["asked", "always"])
def test_a_continued_reply_holds_only_new_text(saying, stream, template):
    script = {"1": " and 2", " and 2": "</think>", "</think>": "Three.", "4": " and 5"}
    server = saying("a", also=script, template=template)
    assert parts(ask(server, stream, begun(reasoning_content="1"))) == (" and 2", "Three.")
    assert parts(ask(server, stream, begun(content="4"))) == (None, " and 5")


def test_a_schema_takes_up_where_the_prefill_ends(saying):
    server = saying("a")
    schema = {"json_schema": {"const": [1, 2]}}
    assert json.loads("[1," + ask(server, messages=begun(content="[1,"), **schema)["content"]) == [1, 2]
    assert server.post(CHAT, {"messages": begun(content="[7"), **schema}).status == 400


def test_a_finished_answer_can_be_sent_back_for_a_schema_or_a_call(saying):
    answered = begun(content="It is sunny.")
    reply = ask(saying("[1, 2]"), messages=answered, json_schema={"const": [1, 2]})
    assert json.loads(reply["content"]) == [1, 2]
    reply = ask(saying(json_call("read", path="a")), messages=answered, tools=[READ], tool_choice="required")
    assert reply["calls"] == [("read", {"path": "a"})]


def test_a_call_in_unclosed_thinking_must_fit_its_schema(saying):
    call = json_call("read", path=2)
    reply = ask(saying("<think>", call), tools=[READ])
    assert (reply["reasoning_content"], reply["calls"]) == (call, [])


def test_a_request_can_ask_for_prefill_when_the_flag_is_off(saying):
    server = saying("a", flags=("--no-prefill-assistant",))
    asked = {"continue_final_message": True, "add_generation_prompt": False}
    assert server.call("/apply-template", messages=begun(content="Once"), **asked)["prompt"].endswith(
        "\nOnce"
    )
    assert server.post("/apply-template", {"messages": HI, **asked}).status == 400
