"""Replies held to a JSON Schema. The model is noise, so only the grammar can make them valid."""

import json
from random import Random

import pytest

from tests.schemas.random_schemas import is_valid, random_schema
from tests.support.chats import ask
from tests.support.server import run_sluice
from tests.support.tiny_tokenizer import END, token_id

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
CLOSED = NUMBER | {"additionalProperties": False}
PARTLY_ENFORCEABLE = CLOSED | {
    "properties": {"n": {"type": "integer", "minimum": 1, "maximum": 9, "multipleOf": 997}}
}
HELLO = [{"role": "user", "content": "Hello"}]
# Noise would seldom close a string or a bracket.
BRIEF = {"logit_bias": [['"', 4], ["]", 3], ["}", 3], [token_id(END), 3]], "top_k": 0, "top_p": 1, "min_p": 0}


def flat_format(**strict):
    return {"type": "json_schema", "name": "n", "schema": PARTLY_ENFORCEABLE, **strict}


def nested_format(**strict):
    return {"type": "json_schema", "json_schema": {"name": "n", "schema": PARTLY_ENFORCEABLE, **strict}}


def complete(server, **fields):
    reply = server.call("/completion", prompt="Hello", n_predict=300, **BRIEF, **{"seed": 1} | fields)
    return reply["content"] if reply["stop_type"] == "eos" else None


def test_every_finished_reply_validates(tiny):
    random = Random(2)
    finished = 0
    for seed in range(200):
        schema = random_schema(random) | {"type": random.choice(["object", "array", "string", "number"])}
        strict = {"type": "json_schema", "schema": schema, "strict": True}
        body = {"prompt": "Hello", "n_predict": 100, "response_format": strict, "seed": seed, **BRIEF}
        reply = tiny.post("/completion", body)
        assert reply.status == 200 or (reply.status == 400 and "schema" in reply.text), (schema, reply.text)
        if reply.json.get("stop_type") == "eos":
            assert is_valid(schema, reply.json["content"]), (schema, reply.json["content"])
            finished += 1
    assert finished > 120


@pytest.mark.parametrize(
    "fields",
    [
        {"json_schema": CLOSED},
        {"json_schema": CLOSED, "grammar": ""},
        {"response_format": {"type": "json_object", "schema": CLOSED}},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": CLOSED}}},
    ],
)
def test_each_spelling_holds_on_each_route(tiny, fields):
    assert is_valid(CLOSED, complete(tiny, **fields))
    reply = tiny.call("/v1/completions", prompt="Hello", max_tokens=300, seed=1, **fields)
    assert is_valid(CLOSED, reply["choices"][0]["text"])
    reply = tiny.call("/v1/chat/completions", messages=HELLO, seed=1, **fields)
    assert is_valid(CLOSED, reply["choices"][0]["message"]["content"])


def test_json_mode_gives_an_object(tiny):
    assert isinstance(json.loads(complete(tiny, response_format={"type": "json_object"})), dict)


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("/v1/chat/completions", {"response_format": nested_format(strict=True)}),
        ("/v1/completions", {"prompt": "Hi", "response_format": nested_format(strict=True)}),
        ("/v1/responses", {"input": "Hi", "text": {"format": flat_format(strict=True)}}),
        ("/v1/messages", {"output_config": {"format": flat_format()}}),
    ],
)
def test_a_strict_request_is_refused_for_a_keyword_that_cannot_be_enforced(tiny, route, fields):
    reply = tiny.post(route, {"messages": HELLO, "stream": True, **fields})
    assert reply.status == 400
    assert "'multipleOf' at #/properties/n" in reply.json["error"]["message"]


def test_any_other_request_gets_all_that_can_be_enforced(tiny):
    def chat(**fields):
        return tiny.call("/v1/chat/completions", messages=HELLO, **fields)["choices"][0]["message"]["content"]

    response = tiny.call("/v1/responses", input="Hi", text={"format": flat_format()})
    ollama = {"format": PARTLY_ENFORCEABLE, "stream": False}
    for text in [
        chat(response_format=nested_format()),
        chat(response_format=nested_format(strict=False)),
        chat(response_format={"type": "json_object", "schema": PARTLY_ENFORCEABLE}),
        chat(json_schema=PARTLY_ENFORCEABLE),
        complete(tiny, json_schema=PARTLY_ENFORCEABLE),
        response["output"][-1]["content"][0]["text"],
        tiny.call("/api/chat", messages=HELLO, **ollama)["message"]["content"],
        tiny.call("/api/generate", prompt="Hi", raw=True, **ollama)["response"],
    ]:
        assert json.loads(text) in [{"n": n} for n in range(1, 10)]


def test_a_chats_reply_begins_with_its_value(saying, stream):
    server = saying(" \n\t", "[1, 2]")
    assert ask(server, stream)["content"] == " \n\t[1, 2]"
    assert ask(server, stream, json_schema={"const": [1, 2]})["content"] == "[1, 2]"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": {"type": "yaml"}}, "response_format.type"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {}}},
            "response_format.json_schema.schema",
        ),
        ({"response_format": nested_format(strict="yes")}, "response_format.json_schema.strict"),
        ({"json_schema": "{}"}, "json_schema"),
        ({"json_schema": {}, "grammar": 'root ::= "a"'}, "grammar"),
    ],
)
def test_a_bad_field_is_named(tiny, fields, param):
    reply = tiny.post("/v1/completions", {"prompt": "Hello", **fields})
    assert (reply.status, reply.json["error"]["param"]) == (400, param)


def test_the_flag_holds_requests_that_give_no_schema(start, tiny_gguf, tmp_path):
    path = tmp_path / "schema.json"
    path.write_text(json.dumps(CLOSED, indent=2), encoding="utf-8-sig", newline="\r\n")
    server = start("-m", tiny_gguf, "--json-schema-file", path)
    assert is_valid(CLOSED, complete(server))
    assert json.loads(complete(server, json_schema={"const": "own"})) == "own"
    assert complete(server, grammar='root ::= "own"') == "own"

    def chat(**fields):
        return server.call("/v1/chat/completions", messages=HELLO, seed=1, **fields)["choices"][0]["message"]

    assert is_valid(CLOSED, chat()["content"])
    assert json.loads(chat(json_schema={"const": "own"})["content"]) == "own"
    assert chat(grammar='root ::= "own"')["content"] == "own"


def test_a_bad_schema_in_the_flag_stops_the_start(tiny_gguf):
    result = run_sluice("-m", tiny_gguf, "-j", '{"type": "text"}')
    assert result.returncode != 0 and "'text' is not a type" in result.stderr
