"""OpenAI's routes, through its own client and against its specification."""

import math

import openai
import pytest

from tests.support.server import Server

# The client marks /v1/completions as deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

HI = [{"role": "user", "content": "hi"}]
CHAT = "/v1/chat/completions"
TEXT = "/v1/completions"


def test_a_chat_is_answered_with_its_usage(scripted, sdk):
    reply = sdk(scripted).chat.completions.create(model="any", messages=HI)
    choice = reply.choices[0]
    assert (choice.message.role, choice.message.content) == ("assistant", "Hello world.")
    assert (choice.finish_reason, choice.logprobs, reply.model) == ("stop", None, "any")
    rendered = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"
    assert reply.usage.prompt_tokens == len(scripted.call("/tokenize", content=rendered)["tokens"])
    assert reply.usage.completion_tokens == 4  # with the token that ends the turn
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + 4


def test_a_chat_streams_a_role_then_text_then_a_reason_then_usage(scripted, sdk):
    *chunks, totals = sdk(scripted).chat.completions.create(
        model="any", messages=HI, stream=True, stream_options={"include_usage": True}
    )
    choices = [chunk.choices[0] for chunk in chunks]
    assert choices[0].delta.role == "assistant"
    assert [choice.delta.content for choice in choices if choice.delta.content] == ["Hello", " world", "."]
    assert [choice.finish_reason for choice in choices] == [None] * (len(choices) - 1) + ["stop"]
    assert {chunk.usage for chunk in chunks} == {None}
    assert (totals.choices, totals.usage.completion_tokens) == ([], 4)
    assert {chunk.id for chunk in chunks} == {totals.id}


def test_the_stream_helper_rebuilds_the_message(scripted, sdk):
    with sdk(scripted).chat.completions.stream(model="any", messages=HI, logprobs=True) as stream:
        choice = stream.get_final_completion().choices[0]
    assert choice.message.content == "Hello world."
    assert [entry.token for entry in choice.logprobs.content] == ["Hello", " world", "."]


def test_a_stream_ends_with_timings_and_done(scripted):
    reply = scripted.post(CHAT, {"messages": HI, "stream": True})
    *_, last, done = reply.events
    assert reply.headers["Content-Type"] == "text/event-stream"
    assert (last["timings"]["predicted_n"], done) == (4, "[DONE]")
    assert "usage" not in last


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_a_length_limit_cuts_the_reply(scripted, sdk, field):
    choice = sdk(scripted).chat.completions.create(model="any", messages=HI, **{field: 2}).choices[0]
    assert (choice.message.content, choice.finish_reason) == ("Hello world", "length")


@pytest.mark.parametrize(("fields", "tokens"), [({}, 16), ({"max_tokens": 40}, 40), ({"max_tokens": 0}, 0)])
def test_a_completion_has_sixteen_tokens_unless_told(tiny, fields, tokens):
    reply = tiny.call(TEXT, prompt="a", ignore_eos=True, **fields)
    assert (reply["usage"]["completion_tokens"], reply["choices"][0]["finish_reason"]) == (tokens, "length")
    assert (reply["choices"][0]["text"] == "") == (tokens == 0)


@pytest.mark.parametrize("prompt", ["\n", ["\n"], [10], [[10]]])
def test_a_prompt_may_be_text_or_ids_or_a_batch_of_one(scripted, sdk, prompt):
    assert sdk(scripted).completions.create(model="any", prompt=prompt).choices[0].text == "Hello world."


def test_completion_logprobs_have_their_own_shape(scripted, sdk):
    logprobs = sdk(scripted).completions.create(model="any", prompt="é\n", logprobs=0).choices[0].logprobs
    assert logprobs.tokens == ["Hello", " world", "."]
    assert logprobs.text_offset == [2, 7, 13]
    assert logprobs.top_logprobs == [dict([pair]) for pair in zip(logprobs.tokens, logprobs.token_logprobs)]
    split = sdk(scripted).completions.create(model="any", prompt="1", logprobs=0).choices[0].logprobs
    assert split.tokens[:2] == ["bytes:\\xf0", "bytes:\\x9f"]


@pytest.mark.parametrize(("fields", "count"), [({}, 0), ({"top_logprobs": 0}, 0), ({"top_logprobs": 5}, 5)])
def test_chat_logprobs_list_as_many_alternatives_as_asked(tiny, sdk, fields, count):
    reply = sdk(tiny).chat.completions.create(
        model="tiny", messages=HI, max_tokens=3, temperature=0, logprobs=True, **fields
    )
    entries = reply.choices[0].logprobs.content
    assert [len(entry.top_logprobs) for entry in entries] == [count] * 3
    for entry in entries[: 3 if count else 0]:
        values = [top.logprob for top in entry.top_logprobs]
        assert values == sorted(values, reverse=True) and values[0] == entry.logprob
        assert sum(map(math.exp, values)) < 1


def test_logit_bias_forces_and_bans(tiny):
    def text(bias):
        return tiny.call(TEXT, prompt="a", max_tokens=2, temperature=0, logit_bias=bias)["choices"][0]["text"]

    assert text({str(ord("x")): 100}) == text({"x": 100}) == text([["x", 100]]) == "xx"
    assert text([[ord("x"), 100], [ord("y"), 50], [ord("x"), False]]) == "yy"


def test_models_are_listed_and_retrieved_with_the_served_limit(tiny, sdk):
    [model] = sdk(tiny).models.list()
    assert (model.id, model.meta["n_ctx"]) == ("tiny", 512)
    assert sdk(tiny).models.retrieve("zeta/alias").id == "zeta/alias"
    with pytest.raises(openai.NotFoundError) as refusal:
        sdk(tiny).models.retrieve("other")
    assert refusal.value.code == "model_not_found"


@pytest.mark.parametrize("extras", [False, True])
def test_replies_conform_to_the_specification(scripted, conforms, extras):
    chat = {"messages": HI} | ({"logprobs": True, "top_logprobs": 2} if extras else {})
    text = {"prompt": "1"} | ({"logprobs": 2} if extras else {})
    stream = {"stream": True, "stream_options": {"include_usage": extras}}
    conforms(scripted.call(CHAT, **chat), "CreateChatCompletionResponse")
    conforms(scripted.call(TEXT, **text), "CreateCompletionResponse")
    for chunk in scripted.post(CHAT, chat | stream).events[:-1]:
        conforms(chunk, "CreateChatCompletionStreamResponse")
    for chunk in scripted.post(TEXT, text | stream).events[:-1]:
        # Chunks have no schema of their own, and this one lacks the nulls that OpenAI sends in them.
        for choice in chunk["choices"]:
            choice["finish_reason"] = choice["finish_reason"] or "stop"
        conforms(
            {key: value for key, value in chunk.items() if value is not None}, "CreateCompletionResponse"
        )


def test_models_and_errors_conform_to_the_specification(tiny, conforms):
    conforms(tiny.get("/v1/models").json, "ListModelsResponse")
    conforms(tiny.get("/v1/models/tiny").json, "Model")
    for reply in [
        tiny.post(CHAT, b"{"),
        tiny.post(CHAT, {"messages": 1}),
        tiny.post(TEXT, {"prompt": [1] * 600}),
        tiny.post("/v1/embeddings", {}),
        tiny.get("/v1/nothing"),
    ]:
        conforms(reply.json, "ErrorResponse")


def test_a_real_model_from_the_hub_answers_a_question(sdk):
    with Server("-hf", "HuggingFaceTB/SmolLM2-135M-Instruct", "--quantize", "q8_0") as server:
        question = [{"role": "user", "content": "What is the capital of France?"}]
        chunks = sdk(server).chat.completions.create(
            model="any", messages=question, temperature=0, max_tokens=16, stream=True
        )
        assert "Paris" in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        assert sdk(server).models.list().data[0].id == "HuggingFaceTB/SmolLM2-135M-Instruct"
