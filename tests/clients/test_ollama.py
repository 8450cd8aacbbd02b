"""Ollama's API, through its own client."""

import json
from datetime import datetime, timezone

import jsonschema
import numpy as np
import ollama
import pytest

from tests.clients.scripts import AFTER_RESULTS, COLOUR, GREETING, HI, TWO_CALLS
from tests.support import tiny_tokenizer
from tests.support.checkpoints import TinyModel, write_gguf

SHORT = {"num_predict": 12}


def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


def chat(server, stream, **fields):
    reply = ollama.Client(server.url).chat("m", stream=stream, **{"messages": HI} | fields)
    return list(reply) if stream else [reply]


def generate(server, stream=False, **fields):
    reply = ollama.Client(server.url).generate("m", stream=stream, **fields)
    return list(reply) if stream else [reply]


def joined(lines, key="response"):
    return "".join(line.get(key) or "" for line in lines)


def test_a_chat_gives_thinking_text_and_counts(saying, stream):
    lines = chat(saying(*GREETING), stream, think=True)
    messages = [line.message for line in lines]
    assert (joined(messages, "thinking"), joined(messages, "content")) == ("Let me see.", "Hello world.")
    *earlier, last = lines
    assert not any(line.done for line in earlier)
    assert (last.done, last.done_reason, last.eval_count) == (True, "stop", len(GREETING) + 1)
    assert last.total_duration >= last.prompt_eval_duration + last.eval_duration > 0


def test_a_reply_streams_by_default_as_lines_of_json(saying):
    reply = saying(*GREETING).post("/api/generate", {"model": "m:latest", "prompt": "Hi", "think": False})
    lines = [json.loads(line) for line in reply.text.splitlines()]
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    assert [line["response"] for line in lines] == ["Hello", " world.", ""]
    created = datetime.strptime(lines[0]["created_at"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs((datetime.now(timezone.utc) - created).total_seconds()) < 600


def test_a_tool_loop_gets_whole_calls(saying, stream):
    server = saying(*TWO_CALLS)
    calls = [call for line in chat(server, stream, tools=[add]) for call in line.message.tool_calls or []]
    assert [add(**call.function.arguments) for call in calls] == [3, 7]
    results = [{"role": "tool", "tool_name": "add", "content": text} for text in "37"]
    history = [*HI, ollama.Message(role="assistant", tool_calls=calls), *results]
    lines = chat(server, stream, tools=[add], messages=history)
    assert joined([line.message for line in lines], "content") == AFTER_RESULTS


def test_a_call_that_is_cut_short_is_left_out(saying, stream):
    lines = chat(saying(*TWO_CALLS), stream, tools=[add], options={"num_predict": len(TWO_CALLS) - 1})
    assert sum(len(line.message.tool_calls or []) for line in lines) == 1
    assert lines[-1].done_reason == "length"


def test_generate_uses_the_template_unless_it_is_raw(noise, stream):
    rendered = noise.call("/apply-template", messages=[{"role": "system", "content": "Be brief."}, *HI])[
        "prompt"
    ]
    expected = noise.call("/completion", prompt=rendered, n_predict=12)["content"]
    assert joined(generate(noise, stream, prompt=rendered, raw=True, options=SHORT)) == expected
    assert (
        joined(generate(noise, stream, prompt="Hi", system="Be brief.", options=SHORT)) == expected.lstrip()
    )


def test_options_steer_the_samplers(noise):
    options = {"temperature": 1.5, "seed": 7, "top_k": 20, "repeat_penalty": 1.5, "stop": ["z"]}
    expected = noise.call("/completion", prompt="a", n_predict=40, repeat_last_n=2048, **options)["content"]
    options |= {"num_predict": 40, "repeat_last_n": -1, "num_ctx": 4096, "num_gpu": 0}
    assert joined(generate(noise, prompt="a", raw=True, options=options)) == expected


def test_logprobs_spell_the_reply(saying, stream):
    lines = generate(saying("Hello", " world."), stream, prompt="Hi", logprobs=True, top_logprobs=2)
    tokens = [token for line in lines for token in line.logprobs or []]
    assert [(token.token, len(token.top_logprobs)) for token in tokens] == [("Hello", 2), (" world.", 2)]


@pytest.mark.parametrize("raw", [False, True])
def test_a_format_holds_the_reply_to_json(noise, stream, raw):
    fields = {"prompt": "Hi", "raw": raw, "think": False}
    jsonschema.validate(json.loads(joined(generate(noise, stream, format=COLOUR, **fields))), COLOUR)
    assert joined(generate(noise, stream, format="json", options=SHORT, **fields)).lstrip().startswith("{")


def test_a_suffix_gives_what_infill_gives(start, tmp_path):
    first = len(tiny_tokenizer.PIECES)
    ids = {f"tokenizer.ggml.fim_{part}_token_id": first + at for at, part in enumerate(["pre", "suf", "mid"])}
    model = write_gguf(tmp_path / "code.gguf", TinyModel(vocabulary=first + 3), metadata=ids)
    server = start("-m", model, "--alias", "m", "--temp", 0)
    prefix, suffix = "def area(r):\n    return ", "\n\nprint(area(2))"
    expected = server.call("/infill", input_prefix=prefix, input_suffix=suffix, n_predict=12)
    [reply] = generate(server, prompt=prefix, suffix=suffix, options=SHORT)
    assert (reply.response, reply.prompt_eval_count) == (expected["content"], expected["tokens_evaluated"])
    assert "insert" in ollama.Client(server.url).show("m").capabilities


def test_an_empty_request_only_loads(noise, stream):
    for [line] in (generate(noise, stream), chat(noise, stream, messages=[])):
        assert (line.done, line.done_reason, line.eval_count) == (True, "load", None)


def test_embeddings_equal_those_of_openais_route(start, noise_gguf):
    server = start("-m", noise_gguf, "--alias", "m", "--embeddings", "--pooling", "mean", "-c", 256)
    client, texts = ollama.Client(server.url), ["pear", "plum tree"]
    expected = server.call("/v1/embeddings", input=texts)
    reply = client.embed("m", texts)
    assert reply.prompt_eval_count == expected["usage"]["prompt_tokens"]
    np.testing.assert_allclose(
        reply.embeddings, [entry["embedding"] for entry in expected["data"]], atol=1e-6
    )
    unscaled = np.array(client.embeddings("m", "pear").embedding)
    np.testing.assert_allclose(unscaled / np.linalg.norm(unscaled), reply.embeddings[0], atol=1e-6)
    assert len(client.embed("m", "pear", dimensions=8).embeddings[0]) == 8
    assert client.embed("m", []).embeddings == []
    assert client.embed("m", "x" * 3000).prompt_eval_count < 3000
    with pytest.raises(ollama.ResponseError) as refusal:
        client.embed("m", "x" * 3000, truncate=False)
    assert refusal.value.status_code == 400


def test_the_model_is_listed_and_described(noise):
    client = ollama.Client(noise.url)
    [listed], [running] = client.list().models, client.ps().models
    assert (listed.model, listed.details.family, listed.details.format) == ("m:latest", "llama", "gguf")
    assert (running.digest, running.context_length) == (listed.digest, 2048)
    shown = client.show(listed.model)
    assert shown.capabilities == ["completion", "tools", "thinking"]
    assert (shown.modelinfo["llama.context_length"], shown.modelinfo["llama.block_count"]) == (2048, 2)
    assert "num_ctx 2048" in shown.parameters.splitlines()
    assert [int(part) for part in noise.get("/api/version").json["version"].split(".")] >= [0, 6, 4]


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"model": "other"}, 404, "'other' not found"),
        ({"images": [b"png"]}, 400, "'images'"),
        ({"suffix": "end"}, 400, "'suffix'"),
        ({"template": "{{ .Prompt }}"}, 400, "'template'"),
        ({"context": [1, 2]}, 400, "'context'"),
        ({"raw": True, "system": "Be brief."}, 400, "'system'"),
        ({"options": {"temperature": "hot"}}, 400, "'options.temperature'"),
    ],
)
def test_a_refusal_is_a_line_of_text_that_names_the_cause(noise, fields, status, named):
    with pytest.raises(ollama.ResponseError) as refusal:
        ollama.Client(noise.url).generate(**{"model": "m", "prompt": "Hi"} | fields)
    assert refusal.value.status_code == status and named in refusal.value.error
