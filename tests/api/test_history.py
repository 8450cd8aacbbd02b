"""Earlier turns, as clients send them back: all of them reach the model, and the cache keeps serving."""

import pytest

from tests.support.chats import HI, JSON_TEMPLATE, STRING, json_call, tool

CHAT = "/v1/chat/completions"
MISS = "X-Template-Cache-Miss"
READ = tool("read", path=STRING)


def says(role, content, **fields):
    return {"role": role, "content": content, **fields}


def calls(*paths, **fields):
    made = [{"function": {"name": "read", "arguments": {"path": path}}} for path in paths]
    return [
        says("assistant", None, tool_calls=made) | fields,
        *(says("tool", f"in {path}") for path in paths),
    ]


def prompt_of(server, *messages, **fields):
    return server.call("/apply-template", messages=messages, **fields)["prompt"]


def test_a_late_system_message_keeps_its_place_on_a_strict_template(saying):
    server = saying("Fine.")
    earlier = [says("system", "Be brief."), *HI]
    later = [*earlier, says("assistant", "Fine."), says("system", "Be kind."), says("user", "And?")]
    assert prompt_of(server, *later) == prompt_of(server, *earlier) + (
        "Fine.<|im_end|>\n<|im_start|>user\nBe kind.\n\nAnd?<|im_end|>\n<|im_start|>assistant\n"
    )
    first, second = (server.call(CHAT, messages=messages)["usage"] for messages in (earlier, later))
    assert second["prompt_tokens_details"]["cached_tokens"] >= first["prompt_tokens"]


def test_a_system_message_after_a_result_costs_no_thoughts(saying):
    prompt = prompt_of(saying("a"), *HI, *calls("a", reasoning_content="Hm."), says("developer", "Hurry."))
    assert "Hm." in prompt and "in a\n\nHurry." in prompt


def test_a_template_that_refuses_the_system_gets_its_text_from_the_user(saying):
    server = saying("a", template=JSON_TEMPLATE.replace(" and not loop.first", ""))
    assert prompt_of(server, says("system", "Be brief."), *HI).startswith(
        "<|im_start|>user\nBe brief.\n\nHi<"
    )


@pytest.mark.parametrize("content", ["Be brief.", "\ufeffBe brief.\r\n"])
def test_the_system_prompt_file_serves_chats_that_have_none(saying, tmp_path, content):
    (tmp_path / "system.txt").write_bytes(content.encode())
    server = saying("a", flags=("--system-prompt-file", tmp_path / "system.txt"))
    assert prompt_of(server, *HI) == prompt_of(server, says("system", "Be brief."), *HI)
    assert "brief" not in prompt_of(server, says("system", "Be long."), *HI)


def test_thoughts_are_read_under_each_of_their_names(saying):
    server = saying("a")
    names = ["reasoning_content", "reasoning", "reasoning_text", "thinking"]
    [prompt] = {prompt_of(server, *HI, *calls("a", **{name: "Hm."}), tools=[READ]) for name in names}
    assert "<think>Hm.</think>" in prompt


def test_a_template_for_single_calls_gets_a_turn_for_each(saying):
    server = saying(
        "a", template=JSON_TEMPLATE.replace("(message.tool_calls or [])", "(message.tool_calls or [])[:1]")
    )
    assert prompt_of(server, *HI, *calls("a", "b")) == prompt_of(server, *HI, *calls("a"), *calls("b"))


def test_tool_rounds_compute_only_what_is_new_and_a_template_s_miss_is_reported(saying):
    server = saying("<think>", "H", "</think>", json_call("read", path="a"))
    messages, lengths = [*HI], [0]
    for _ in range(10):
        reply = server.post(CHAT, {"messages": messages, "tools": [READ]})
        assert MISS not in reply.headers
        # The script's call is one token that no text encodes to, so the cache serves up to there.
        assert reply.json["timings"]["cache_n"] == (lengths[-1] + 3 if lengths[-1] else 0)
        lengths.append(reply.json["usage"]["prompt_tokens"])
        message = reply.json["choices"][0]["message"]
        messages += [message, says("tool", "found", tool_call_id=message["tool_calls"][0]["id"])]

    reply = server.post(CHAT, {"messages": [*messages, says("user", "And?")], "tools": [READ]})
    assert int(reply.headers[MISS]) == reply.json["timings"]["cache_n"] == lengths[1]
    assert f"from token {lengths[1]} " in server.log


def test_an_answer_or_a_result_that_is_null_is_empty(saying):
    server = saying("a")
    call = {"id": "1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}

    def prompt(content):
        result = {"role": "tool", "tool_call_id": "1", "content": content}
        turns = [
            {"role": "assistant", "tool_calls": [call]},
            result,
            {"role": "assistant", "content": content},
        ]
        return server.call("/apply-template", messages=[*HI, *turns, *HI])["prompt"]

    assert prompt(None) == prompt("")
