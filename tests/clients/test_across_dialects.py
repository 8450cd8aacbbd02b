"""What must hold on every chat route alike."""

import contextlib
import itertools
import json
import signal

import pytest

from tests.clients.scripts import HI, NUMBERS
from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import ROOT, read_events, wait_for

CHAT, RESPONSES, MESSAGES, OLLAMA = "/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat"
every_route = pytest.mark.parametrize("route", [CHAT, RESPONSES, MESSAGES, OLLAMA])
STRICT_TEMPLATE = ROOT.parent / "shared" / "data" / "templates" / "Qwen3.5-4B.jinja"


def body_for(route, messages, length=16, **fields):
    return {
        CHAT: {"messages": messages, "max_tokens": length},
        RESPONSES: {"input": messages, "max_output_tokens": length},
        MESSAGES: {"messages": messages, "max_tokens": length, "thinking": {"type": "adaptive"}},
        OLLAMA: {"messages": messages, "options": {"num_predict": length}, "stream": False},
    }[route] | fields


def answer(server, route, messages, **fields):
    """The reply's text, and how many tokens the prompt had."""
    reply = server.call(route, **body_for(route, messages, **fields))
    if route == CHAT:
        return reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]
    if route == RESPONSES:
        return reply["output"][-1]["content"][0]["text"], reply["usage"]["input_tokens"]
    if route == MESSAGES:
        usage = reply["usage"]
        return reply["content"][-1]["text"], usage["input_tokens"] + usage["cache_read_input_tokens"]
    return reply["message"]["content"], reply["prompt_eval_count"]


def test_a_replayed_tool_turn_is_one_prompt_under_every_name(noise):
    function = {"name": "add", "description": "Adds.", "parameters": NUMBERS}
    nested = [{"type": "function", "function": function}]
    arguments, thought, said = {"a": 1, "b": 2}, "Best to add.", "Adding."

    def chat_turn(name, arguments):
        call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": arguments}}
        turn = {"role": "assistant", "content": said, name: thought, "tool_calls": [call]}
        return [*HI, turn, {"role": "tool", "tool_call_id": "1", "content": "3"}]

    items = [
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": thought}]},
        {"role": "assistant", "content": [{"type": "output_text", "text": said}]},
        {"type": "function_call", "call_id": "1", "name": "add", "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": "1", "output": "3"},
    ]
    blocks = [
        {"type": "thinking", "thinking": thought, "signature": ""},
        {"type": "text", "text": said},
        {"type": "tool_use", "id": "1", "name": "add", "input": arguments},
    ]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "3"}]}
    replays = [
        *(
            (CHAT, chat_turn(name, json.dumps(arguments)), nested)
            for name in ("reasoning_content", "reasoning")
        ),
        (OLLAMA, chat_turn("thinking", arguments), nested),
        (RESPONSES, [*HI, *items], [{"type": "function", **function}]),
        (
            MESSAGES,
            [*HI, {"role": "assistant", "content": blocks}, result],
            [{"name": "add", "description": "Adds.", "input_schema": NUMBERS}],
        ),
    ]
    assert len({answer(noise, route, messages, tools=tools) for route, messages, tools in replays}) == 1
    assert thought in noise.call("/apply-template", messages=replays[0][1], tools=nested)["prompt"]


@pytest.mark.skipif(not STRICT_TEMPLATE.exists(), reason=f"there is no {STRICT_TEMPLATE}")
def test_a_late_system_message_stays_in_its_place_on_a_strict_template(start, noise_gguf):
    server = start("-m", noise_gguf, "--chat-template-file", STRICT_TEMPLATE, "--temp", 0)
    turns = ["system", "Be brief."], ["user", "Hi"], ["assistant", "Yes?"], ["system", "LATE"], ["user", "Go"]
    messages = [{"role": role, "content": text} for role, text in turns]
    prompt = server.call("/apply-template", messages=messages)["prompt"]
    assert prompt.index("Yes?") < prompt.index("LATE") < prompt.index("Go")
    size = len(server.call("/tokenize", content=prompt)["tokens"])
    server.call("/completion", prompt=prompt, n_predict=1)
    # All but the last token is cached only if the prompts are the same.
    chat, response, message = (server.call(r, **body_for(r, messages)) for r in (CHAT, RESPONSES, MESSAGES))
    assert chat["usage"]["prompt_tokens_details"]["cached_tokens"] == size - 1
    assert response["usage"]["input_tokens_details"]["cached_tokens"] == size - 1
    assert message["usage"]["cache_read_input_tokens"] == size - 1


@every_route
def test_a_final_assistant_message_is_continued(saying, route):
    messages = [*HI, {"role": "assistant", "content": "It is ("}]
    assert answer(saying("Say", "(", "B)"), route, messages)[0] == "B)"


@pytest.mark.parametrize("route", [CHAT, RESPONSES])
def test_input_tokens_are_those_that_a_reply_uses(noise, route):
    counted = noise.call(f"{route}/input_tokens", **body_for(route, HI))
    assert counted == {"object": "response.input_tokens", "input_tokens": answer(noise, route, HI)[1]}


@every_route
def test_an_overflow_is_refused_in_the_routes_own_words(noise, route):
    messages = [{"role": "user", "content": "x" * 3000}]
    size = noise.call(f"{CHAT}/input_tokens", messages=messages)["input_tokens"]
    reply = noise.post(route, body_for(route, messages, stream=True))
    assert reply.status == 400 and str(size) in reply.text and "2048" in reply.text
    if route == MESSAGES:
        assert reply.json["error"]["message"] == f"prompt is too long: {size} tokens > 2048 maximum"
    else:
        assert (reply.json if route == OLLAMA else reply.json["error"])["code"] == "context_length_exceeded"


@pytest.fixture
def waiting_stream(start, tmp_path):
    """Gives a server whose one slot is taken, and the lines or events of a request that waits for it."""
    model = write_gguf(tmp_path / "long.gguf", TinyModel(context=131072))
    server = start("-m", model, "-np", 1, "--sse-ping-interval", 0.05)
    with contextlib.ExitStack() as connections:

        def send(path, body):
            return connections.enter_context(contextlib.closing(server.send("POST", path, body)))

        def stream(route):
            response = send(route, body_for(route, HI, stream=True)).getresponse()
            return server, map(json.loads, response) if route == OLLAMA else read_events(response)

        send("/completion", {"prompt": "a", "ignore_eos": True})
        wait_for(lambda: server.get("/slots").json[0]["is_processing"])
        yield stream


@pytest.mark.parametrize(
    ("route", "heartbeat"),
    [
        (RESPONSES, {"type": "response.in_progress"}),
        (MESSAGES, {"type": "ping"}),
        (OLLAMA, {"message": {"role": "assistant", "content": ""}, "done": False}),
    ],
)
def test_a_silent_stream_has_heartbeats_and_a_failure_is_its_last_word(waiting_stream, route, heartbeat):
    server, frames = waiting_stream(route)
    for frame in itertools.islice(frames, 2, 4):
        assert {key: frame[key] for key in heartbeat} == heartbeat
    server.process.send_signal(signal.SIGTERM)
    *_, last = frames
    if route == RESPONSES:
        assert (last["type"], last["response"]["error"]["code"]) == ("response.failed", "server_error")
    elif route == MESSAGES:
        assert (last["type"], last["error"]["type"]) == ("error", "api_error")
    else:
        assert isinstance(last["error"], str)


def test_a_failed_response_matches_the_specification(waiting_stream, conforms):
    server, events = waiting_stream(RESPONSES)
    server.process.send_signal(signal.SIGTERM)
    *_, error, failed = events
    conforms(error, "ResponseErrorEvent")
    conforms(failed, "ResponseFailedEvent")
