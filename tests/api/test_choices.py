"""Several choices and prompts in one request, the prompt's logprobs, progress, and context shift."""

import math

import numpy as np
import pytest

from tests.support import tiny_tokenizer
from tests.support.checkpoints import write_bigram

# The client marks /v1/completions as deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

FIXED = {"seed": 4, "max_tokens": 6, "ignore_eos": True}
HI = [{"role": "user", "content": "hi"}]


def texts(reply):
    return [choice["text"] for choice in reply["choices"]]


def test_choices_differ_and_the_first_is_the_lone_answer(tiny):
    reply = tiny.call("/v1/completions", prompt="abc", n=4, **FIXED)
    assert [choice["index"] for choice in reply["choices"]] == [0, 1, 2, 3]
    assert len(set(texts(reply))) == 4
    assert texts(reply)[:1] == texts(tiny.call("/v1/completions", prompt="abc", **FIXED))
    assert texts(reply)[:2] == texts(tiny.call("/v1/completions", prompt="abc", n=2, best_of=2, **FIXED))
    assert (reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]) == (3, 24)


@pytest.mark.parametrize("cache_prompt", [True, False])
def test_choices_compute_their_prompt_once(start, tiny_gguf, cache_prompt):
    server = start("-m", tiny_gguf, "-np", 3)
    replies = server.call("/completion", prompt=[97] * 300, n_cmpl=7, cache_prompt=cache_prompt, **FIXED)
    assert sum(reply["timings"]["prompt_n"] for reply in replies) == 300 + 6  # each takes the last token


def test_a_batch_answers_each_prompt_as_if_alone(start, tiny_gguf):
    server = start("-m", tiny_gguf, "-np", 2)
    prompts = ["one", [116, 119, 111], ["th", 114, "ee"]]
    reply = server.call("/v1/completions", prompt=prompts, n=2, **FIXED)
    alone = [server.call("/v1/completions", prompt=prompt, n=2, **FIXED) for prompt in prompts]
    assert texts(reply) == [text for each in alone for text in texts(each)]
    assert reply["usage"]["prompt_tokens"] == 10
    assert reply["usage"]["prompt_tokens_details"]["cached_tokens"] == 1  # the "t" of "three"
    native = server.call("/completion", prompt=prompts, **FIXED)
    assert [(each["prompt"], each["content"]) for each in native] == list(
        zip(["one", "two", "three"], texts(reply)[::2], strict=True)
    )


def test_streamed_choices_add_up_to_the_whole_ones(tiny, sdk):
    options = {"model": "tiny", "messages": HI, "n": 3, "seed": 1, "max_tokens": 9}
    whole = sdk(tiny).chat.completions.create(**options)
    *chunks, last = sdk(tiny).chat.completions.create(
        stream=True, stream_options={"include_usage": True}, **options
    )
    for choice in whole.choices:
        parts = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == choice.index]
        assert "".join(part.delta.content or "" for part in parts) == choice.message.content
        assert (parts[0].delta.role, parts[-1].finish_reason) == ("assistant", choice.finish_reason)
    assert len(whole.choices) == 3 and last.usage.total_tokens == whole.usage.total_tokens


@pytest.mark.parametrize(
    ("fields", "culprit"),
    [
        ({"n": 129}, "n"),
        ({"best_of": 2}, "best_of"),
        ({"prompt": ["a"] * 1025, "n": 2}, "prompt"),
        ({"prompt": ["a", ""]}, "prompt[1]"),
        ({"prompt": ["a"] * 99 + [[97] * 512]}, "prompt"),
        ({"prompt": [[97] * 500] * 40, "echo": True, "logprobs": 100}, "echo"),
        ({"suffix": "b"}, "suffix"),
    ],
)
def test_a_fault_anywhere_is_refused_before_the_stream(tiny, fields, culprit):
    reply = tiny.post("/v1/completions", {"prompt": "a", "stream": True} | fields)
    assert (reply.status, reply.json["error"]["param"]) == (400, culprit)


def test_echo_scores_the_prompt_as_an_evaluation_harness_reads_it(start, tmp_path):
    size, end = len(tiny_tokenizer.PIECES), tiny_tokenizer.token_id(tiny_tokenizer.END)
    logits = np.random.RandomState(1).normal(0, 2, (size, size)).astype(np.float32)
    logits[33, end] = 20
    expected = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    prompts = [list(range(40, 250)), [97], [97, end, 33]]
    server = start("-m", write_bigram(tmp_path / "m.gguf", logits))
    reply = server.call("/v1/completions", prompt=prompts, echo=True, logprobs=1, max_tokens=1, temperature=0)
    for prompt, choice in zip(prompts, reply["choices"], strict=True):
        first, *scores, _ = choice["logprobs"]["token_logprobs"]
        assert first is None and scores == pytest.approx(expected[prompt[:-1], prompt[1:]], abs=1e-4)
        best = [max(top.values()) for top in choice["logprobs"]["top_logprobs"][1:]]
        assert best == pytest.approx(expected[prompt].max(axis=1), abs=1e-4)


def test_scores_are_those_of_generation_whatever_is_cached(tiny):
    answer = tiny.call("/completion", prompt="q", n_predict=150, n_probs=1, seed=1, ignore_eos=True)
    positions = answer["completion_probabilities"]
    prompt = [ord("q")] + [position["id"] for position in positions]
    reply = tiny.call("/v1/completions", prompt=prompt, echo=True, logprobs=0, max_tokens=0, n=2)
    for choice in reply["choices"]:
        assert choice["logprobs"]["token_logprobs"] == [None] + [
            position["logprob"] for position in positions
        ]


@pytest.mark.parametrize("logprobs", [None, 2])
def test_echo_streams_what_it_gives_whole(scripted, logprobs):
    body = {"prompt": "é the\n", "echo": True, "logprobs": logprobs, "n": 2}
    *events, _ = scripted.post("/v1/completions", body | {"stream": True}).events
    for choice in scripted.call("/v1/completions", **body)["choices"]:
        parts = [event["choices"][0] for event in events if event["choices"][0]["index"] == choice["index"]]
        assert "".join(part["text"] for part in parts) == choice["text"] == "é the\nHello world."
        for key, values in (choice["logprobs"] or {}).items():
            assert [value for part in parts if part["logprobs"] for value in part["logprobs"][key]] == values
        assert logprobs is None or choice["logprobs"]["text_offset"] == [0, 1, 1, 5, 6, 11, 17, 18]


@pytest.mark.parametrize("path", ["/completion", "/v1/completions", "/v1/chat/completions"])
def test_progress_counts_up_to_the_whole_prompt(start, tiny_gguf, path):
    server = start("-m", tiny_gguf, "-ub", 32)
    body = {"prompt": "x" * 200, "messages": [{"role": "user", "content": "x" * 200}], "stream": True} | FIXED

    def progress(**fields):
        return [
            each["prompt_progress"]
            for each in server.post(path, body | fields).events
            if "prompt_progress" in each
        ]

    cold = progress(return_progress=True)
    total = cold[0]["total"]
    assert [each["processed"] for each in cold] == [
        min(total, 32 * n + 32) for n in range(math.ceil(total / 32))
    ]
    assert [(each["cache"], each["processed"]) for each in progress(return_progress=True)] == [
        (total - 1, total)
    ]
    assert progress() == []


@pytest.mark.parametrize(
    ("fields", "keep", "discard"), [({}, 0, 32), ({"n_keep": -1, "n_discard": 20}, 10, 20)]
)
def test_a_shift_goes_on_as_if_from_the_shortened_text(start, tiny_gguf, fields, keep, discard):
    server = start("-m", tiny_gguf, "-c", 64, "--context-shift")
    greedy = {"temperature": 0, "ignore_eos": True, "return_tokens": True, "frequency_penalty": 1}
    prompt = list(range(97, 107))
    reply = server.call("/completion", prompt=prompt, n_predict=200, **greedy, **fields)
    assert (reply["tokens_predicted"], reply["truncated"], reply["timings"]["cache_n"]) == (200, True, 0)
    full = (prompt + reply["tokens"])[:64]
    rest = server.call(
        "/completion", prompt=full[:keep] + full[keep + discard :], n_predict=discard, **greedy
    )
    assert rest["tokens"] == reply["tokens"][54 : 54 + discard] and not rest["truncated"]


def test_props_can_be_posted_only_with_the_flag(tiny, start, tiny_gguf):
    assert tiny.post("/props", {}).status == 501
    server = start("-m", tiny_gguf, "--props")
    assert server.call("/props") == {"success": True} and server.get("/props").json["endpoint_props"]
