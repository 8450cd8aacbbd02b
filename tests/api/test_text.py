"""The text that reaches the client: whole characters, stop strings and control tokens."""

import pytest


def streamed(server, **body):
    """The texts of the chunks, on OpenAI's route and on llama-server's, which must agree."""
    body["stream"] = True
    openai = [event["choices"][0]["text"] for event in server.post("/v1/completions", body).events[:-1]]
    native = [event["content"] for event in server.post("/completion", body).events]
    assert list(filter(None, openai)) == list(filter(None, native))
    return list(filter(None, native))


def test_characters_split_over_tokens_arrive_whole(scripted):
    assert streamed(scripted, prompt="1") == ["🦀", "語"]


def test_the_bytes_of_split_characters_join_to_the_text(scripted, sdk):
    client = sdk(scripted)
    ask = {"model": "any", "messages": [{"role": "user", "content": "hi"}], "logprobs": True}
    # Outweighs the script once: the penalty then takes the bias back.
    steer = {"logit_bias": {"240": 100}, "extra_body": {"presence_penalty": 200, "repeat_last_n": 16}}
    whole = client.chat.completions.create(**ask, **steer).choices
    chunks = [chunk.choices[0] for chunk in client.chat.completions.create(**ask, **steer, stream=True)]
    assert [chunk.delta.content for chunk in chunks if chunk.delta.content] == ["🦀", "語"]
    for choices in (whole, chunks):
        entries = [entry for choice in choices if choice.logprobs for entry in choice.logprobs.content]
        assert [entry.bytes for entry in entries] == [[byte] for byte in "🦀語".encode()]


@pytest.mark.parametrize(
    ("body", "text"),
    [({"prompt": "2"}, "ok\ufffddone"), ({"prompt": "1", "max_tokens": 6}, "🦀\ufffd")],
)
def test_bad_bytes_become_replacement_characters(scripted, body, text):
    assert scripted.call("/v1/completions", logprobs=1, **body)["choices"][0]["text"] == text
    assert "".join(streamed(scripted, logprobs=1, **body)) == text


@pytest.mark.parametrize("stop", ["END!", ["never", "END!"]])
def test_a_stop_string_split_over_tokens_never_shows(scripted, stop):
    assert streamed(scripted, prompt="3", stop=stop) == ["go "]
    reply = scripted.call("/completion", prompt="3", stop=stop)
    assert (reply["content"], reply["stop_type"], reply["stopping_word"]) == ("go ", "word", "END!")


def test_text_that_only_looked_like_a_stop_string_is_released(scripted):
    assert "".join(streamed(scripted, prompt="3", stop=["END?", "x and more"])) == "go END!x"


def test_control_tokens_print_only_when_asked(scripted, start):
    assert scripted.call("/completion", prompt="4", n_predict=2)["content"] == "shown"
    verbatim = start("-m", scripted.get("/props").json["model_path"], "--special")
    assert verbatim.call("/completion", prompt="4", n_predict=2)["content"] == "<|im_start|>shown"
