"""Bad requests get an error that names the cause, and features that are not built get a refusal."""

import json
import random
import socket

import openai
import pytest

from tests.support.server import PATIENCE

# The client marks /v1/completions as deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

CHAT = "/v1/chat/completions"
HI = [{"role": "user", "content": "hi"}]
TOOL = {"type": "function", "function": {"name": "f"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
BODY_LIMIT = 32 << 20


def refusal(server, path, body):
    """A refusal comes as plain HTTP even if a stream was asked for."""
    reply = server.post(path, body if isinstance(body, bytes) else {"stream": True} | body)
    assert reply.status == 400, reply.text
    return reply.json["error"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "invalid JSON"),
        (b'{"prompt": "a",}', "line 1, column 16"),
        (b'{"prompt": "\xff"}', "UTF-8"),
        (b'{"prompt": "\\ud83d"}', "surrogate"),
        (b'{"seed": 1e999}', "overflow"),
        (b"[]", "expected a JSON object"),
        (b'{"a":' + b"[" * 100_000, "nested more than 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_explained(tiny, body, cause):
    assert cause in refusal(tiny, CHAT, body)["message"]
    assert refusal(tiny, "/completion", body)["code"] == 400


@pytest.mark.parametrize(
    ("fields", "culprit"),
    [
        ({"messages": None}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": ["hi"]}, "messages[0]"),
        ({"messages": [{"content": "hi"}]}, "messages[0].role"),
        ({"messages": [*HI, {"role": "pirate", "content": "hi"}]}, "messages[1].role"),
        ({"messages": [{"role": "user"}]}, "messages[0].content"),
        ({"messages": [{"role": "user", "content": [{"type": "text"}]}]}, "messages[0].content[0].text"),
        ({"temperature": "hot"}, "temperature"),
        ({"max_tokens": 1.5}, "max_tokens"),
        ({"max_tokens": -2}, "max_tokens"),
        ({"stream": "yes"}, "stream"),
        ({"stream_options": True}, "stream_options"),
        ({"stop": [1]}, "stop[0]"),
        ({"repeat_penalty": 0}, "repeat_penalty"),
        ({"repeat_last_n": -1}, "repeat_last_n"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
        ({"logit_bias": {"99999": 1}}, "logit_bias.99999"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": [{"type": "function"}], "tool_choice": "none"}, "tools[0].function.name"),
        ({"chat_template_kwargs": "{}"}, "chat_template_kwargs"),
        ({"n": 0}, "n"),
    ],
)
def test_a_bad_field_is_named(tiny, fields, culprit):
    error = refusal(tiny, CHAT, {"messages": HI} | fields)
    assert (error["param"], error["type"]) == (culprit, "invalid_request_error")
    assert f"'{culprit}'" in error["message"] and error["code"] != "unsupported_parameter"


@pytest.mark.parametrize("prompt", [None, "", [], 7, [-1], [99999], [1, None], {}])
def test_a_bad_prompt_is_named(tiny, prompt):
    assert refusal(tiny, "/v1/completions", {"prompt": prompt})["param"].startswith("prompt")


@pytest.mark.parametrize(
    "fields",
    [
        {"functions": [TOOL["function"]]},
        {"messages": [{"role": "user", "content": [IMAGE]}]},
    ],
)
def test_a_feature_that_is_not_built_is_refused_by_name(tiny, fields):
    error = refusal(tiny, CHAT, {"messages": HI} | fields)
    assert error["code"] == "unsupported_parameter" and error["param"].startswith(next(iter(fields)))


def test_neutral_and_unknown_fields_are_accepted(scripted):
    neutral = json.loads("""{
        "n": 1, "best_of": 1, "echo": false, "suffix": null, "grammar": "",
        "response_format": {"type": "text"},
        "typical_p": 1, "top_n_sigma": -1, "dry_multiplier": 0, "dry_base": 1.75, "xtc_probability": 0,
        "mirostat": 0, "dynatemp_range": 0, "lora": [], "tools": [], "tool_choice": "auto", "top_k": 40.0,
        "samplers": ["penalties", "dry", "top_n_sigma", "top_k", "typ_p", "top_p", "min_p", "xtc",
                     "temperature"],
        "logprobs": false, "top_logprobs": 0, "stop": null, "logit_bias": {}, "modalities": ["text"],
        "seed": 18446744073709551615, "max_tokens": 10000000000, "user": "me", "invented": [1]
    }""")
    assert scripted.call(CHAT, messages=HI, **neutral)["choices"][0]["message"]["content"] == "Hello world."
    assert scripted.call("/v1/completions", prompt="\n", **neutral)["choices"][0]["text"] == "Hello world."
    assert scripted.call("/completion", prompt="\n", **neutral)["content"] == "Hello world."


def test_too_long_a_prompt_is_refused_with_both_numbers(tiny, sdk):
    with pytest.raises(openai.BadRequestError, match="600 .* 512 ") as overflow:
        sdk(tiny).completions.create(model="tiny", prompt=[97] * 600, stream=True)
    assert (overflow.value.code, overflow.value.param) == ("context_length_exceeded", "prompt")
    chat = refusal(tiny, CHAT, {"messages": [{"role": "user", "content": "x" * 600}]})
    assert (chat["code"], chat["param"]) == ("context_length_exceeded", "messages")
    native = refusal(tiny, "/completion", {"prompt": [97] * 512})
    assert (native["type"], native["n_prompt_tokens"], native["n_ctx"]) == (
        "exceed_context_size_error",
        512,
        512,
    )


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nothing", 404),
        ("POST", "/no%0Athing%FF", 404),
        ("GET", "/completion", 404),
        ("DELETE", "/props", 404),
        ("GET", "/metrics", 501),
        ("POST", "/slots/0?action=save", 501),
        ("GET", "/" + "a" * 9000, 414),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_routes_get_a_json_error(tiny, method, path, status):
    reply = tiny.request(method, path)
    assert reply.status == reply.json["error"]["code"] == status


def test_a_body_is_json_whatever_its_content_type(tiny):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends
    assert len(tiny.post("/tokenize", {"content": "x&y=%+" * 5000}, form).json["tokens"]) == 30000
    assert tiny.post("/tokenize", b'\xef\xbb\xbf{"content": "a"}\r\n').json == {"tokens": [97]}
    assert tiny.post("/tokenize", b"--a--", {"Content-Type": "multipart/form-data; boundary=a"}).status == 400


def test_a_body_over_the_limit_is_refused_unread(tiny):
    reply = tiny.post("/tokenize", b"", {"Content-Length": str(BODY_LIMIT + 1)})
    assert reply.status == 413 and "32 MiB" in reply.json["error"]["message"]


def test_a_chunked_body_over_the_limit_is_refused(tiny):
    with socket.create_connection(("127.0.0.1", tiny.port), PATIENCE) as link:
        link.sendall(b"POST /tokenize HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
        link.sendall(b"%x\r\n" % (BODY_LIMIT + 1) + b" " * (BODY_LIMIT + 1) + b"\r\n0\r\n\r\n")
        assert link.recv(4096).startswith(b"HTTP/1.1 413")


def test_an_object_with_very_many_keys_is_read(tiny):
    """Building it in quadratic time would take minutes."""
    assert tiny.call("/tokenize", **{f"key{i}": i for i in range(300_000)}, content="a") == {"tokens": [97]}


def test_no_value_in_any_field_breaks_the_server(tiny):
    values = [None, True, -1, 0, 3, 1e38, -1e300, 2**63, "", "é", [], [[]], [{}], ["a", 1], {}, {"type": 1}]
    fields = """messages prompt temperature top_k top_p min_p min_keep seed stop logit_bias logprobs n_probs
        top_logprobs repeat_penalty repeat_last_n presence_penalty frequency_penalty id_slot model tools
        tool_choice samplers response_format response_fields chat_template_kwargs content tokens
        n best_of echo suffix mirostat dry_sequence_breakers n_keep n_discard n_indent t_max_predict_ms"""
    generator = random.Random(1)
    for _ in range(400):
        path = generator.choice([CHAT, "/v1/completions", "/completion", "/apply-template", "/detokenize"])
        body = {"messages": HI, "prompt": "a", "max_tokens": 2}
        body |= {field: generator.choice(values) for field in generator.sample(fields.split(), 2)}
        reply = tiny.post(path, body)
        assert (reply.status, "error" in reply.json) in ((200, False), (400, True)), (path, body, reply.text)
