"""OpenAI's sampling fields have OpenAI's meaning on its routes."""

import json
import math

import pytest

from tests.support.checkpoints import write_folder, write_gguf


def first_tokens(server, **fields):
    body = {"prompt": "abc", "max_tokens": 1, "n": 128, "seed": 1, "logprobs": 0, **fields}
    return [
        choice["logprobs"]["token_logprobs"][0]
        for choice in server.call("/v1/completions", **body)["choices"]
    ]


def test_a_temperature_comes_without_cuts_that_the_client_cannot_see(tiny):
    assert len(set(first_tokens(tiny))) <= 40 < len(set(first_tokens(tiny, temperature=2)))
    assert first_tokens(tiny, top_p=1) == first_tokens(tiny, temperature=1, top_k=0, top_p=1, min_p=0)


def test_cuts_from_a_flag_still_apply(start, tiny_gguf):
    assert len(set(first_tokens(start("-m", tiny_gguf, "--top-k", 2), temperature=2))) == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", -1),
        ("temperature", 2.5),
        ("top_p", 7),
        ("frequency_penalty", -50),
        ("presence_penalty", 3),
    ],
)
def test_a_value_outside_the_specification_is_refused(tiny, name, value):
    reply = tiny.post("/v1/completions", {"prompt": "a", name: value})
    assert (reply.status, reply.json["error"]["param"]) == (400, name)


def test_penalties_count_the_whole_reply_and_not_the_prompt(tiny):
    prompt = list(range(40, 120))
    body = {"prompt": prompt, "max_tokens": 100, "temperature": 0, "ignore_eos": True, "logprobs": 0}
    penalised = tiny.call("/v1/completions", **body, frequency_penalty=0.5, presence_penalty=1)
    reply = []
    for reported in penalised["choices"][0]["logprobs"]["token_logprobs"]:
        bias = [[token, -1 - 0.5 * reply.count(token)] for token in set(reply)]
        fields = {"n_predict": 1, "temperature": 0, "ignore_eos": True, "n_probs": 1, "logit_bias": bias}
        (step,) = tiny.call("/completion", prompt=prompt + reply, **fields)["completion_probabilities"]
        assert math.isclose(step["logprob"], reported, abs_tol=1e-6)
        reply.append(step["id"])
    assert len(reply) == 100


def test_a_prompt_never_ends_with_an_added_end_token(start, tmp_path):
    folder = write_folder(tmp_path / "model")
    config = folder / "tokenizer_config.json"
    config.write_text(json.dumps({**json.loads(config.read_text()), "add_eos_token": True}))
    gguf = write_gguf(tmp_path / "model.gguf", metadata={"tokenizer.ggml.add_eos_token": True})
    messages = [{"role": "user", "content": "hi"}]
    for server in (start("-m", folder), start("-m", gguf)):
        text = server.call("/apply-template", messages=messages)["prompt"]
        length = len(server.call("/tokenize", content=text)["tokens"])
        assert len(server.call("/tokenize", content=text, add_special=True)["tokens"]) == length + 1
        assert server.call("/completion", prompt=text, n_predict=1)["tokens_evaluated"] == length
        assert (
            server.call("/v1/chat/completions", messages=messages, max_tokens=1)["usage"]["prompt_tokens"]
            == length
        )
