"""Replies held to a JSON Schema. The model is noise, so only the grammar can make them valid."""

import json
from random import Random

import pytest

from tests.schemas.random_schemas import is_valid, random_schema
from tests.support.server import run_sluice
from tests.support.tiny_tokenizer import END, token_id

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
CLOSED = NUMBER | {"additionalProperties": False}
HELLO = [{"role": "user", "content": "Hello"}]
# Noise would seldom close a string or a bracket.
BRIEF = {"logit_bias": [['"', 4], ["]", 3], ["}", 3], [token_id(END), 3]], "top_k": 0, "top_p": 1, "min_p": 0}


def complete(server, **fields):
    reply = server.call("/completion", prompt="Hello", n_predict=300, **BRIEF, **{"seed": 1} | fields)
    return reply["content"] if reply["stop_type"] == "eos" else None


def test_every_finished_reply_validates(tiny):
    random = Random(2)
    finished = 0
    for seed in range(200):
        schema = random_schema(random) | {"type": random.choice(["object", "array", "string", "number"])}
        body = {"prompt": "Hello", "n_predict": 100, "json_schema": schema, "seed": seed, **BRIEF}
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


@pytest.mark.parametrize("strict", [True, False, None])
def test_a_keyword_that_cannot_be_enforced_is_refused_however_strict(tiny, strict):
    schema = {"properties": {"tags": {"type": "array", "uniqueItems": True}}}
    form = {"type": "json_schema", "json_schema": {"name": "tags", "schema": schema, "strict": strict}}
    reply = tiny.post("/v1/chat/completions", {"messages": HELLO, "response_format": form, "stream": True})
    assert reply.status == 400
    assert "'uniqueItems' at #/properties/tags" in reply.json["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": {"type": "yaml"}}, "response_format.type"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {}}},
            "response_format.json_schema.schema",
        ),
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
