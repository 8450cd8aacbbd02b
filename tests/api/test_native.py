"""llama-server's own routes."""

import random

import pytest

from tests.support import tiny_tokenizer
from tests.support.checkpoints import chain, write_gguf, write_scripted

END = tiny_tokenizer.token_id(tiny_tokenizer.END)


@pytest.mark.parametrize("path", ["/completion", "/completions"])
def test_a_completion_describes_itself(scripted, path):
    reply = scripted.call(path, prompt="ab\n", top_k=7, id_slot=33, cache_prompt=False)
    expected = {
        "content": "Hello world.",
        "prompt": "ab\n",
        "tokens": [],
        "stop": True,
        "stop_type": "eos",
        "truncated": False,
        "has_new_line": False,
        "id_slot": 1,
        "tokens_evaluated": 3,
        "tokens_predicted": 4,
    }
    assert {key: reply[key] for key in expected} == expected
    assert (reply["generation_settings"]["top_k"], reply["generation_settings"]["seed"]) == (7, 2**32 - 1)
    timings = reply["timings"]
    assert (timings["cache_n"], timings["prompt_n"], timings["predicted_n"]) == (0, 3, 4)
    assert timings["prompt_per_second"] == pytest.approx(3000 / timings["prompt_ms"])


def test_a_stream_carries_what_a_whole_reply_does(tiny):
    body = {"prompt": [97, "b", 99], "n_predict": 20, "seed": 5, "n_probs": 2, "ignore_eos": True}
    whole = tiny.call("/completion", return_tokens=True, **body)
    *chunks, last = tiny.post("/completion", body | {"stream": True}).events
    assert "".join(chunk["content"] for chunk in chunks) == whole["content"]
    for key in ("tokens", "completion_probabilities"):
        assert [item for chunk in chunks for item in chunk.get(key, [])] == whole[key]
    assert {chunk["stop"] for chunk in chunks} == {False}
    assert (last["stop"], last["content"], last["tokens"], last["prompt"]) == (True, "", [], "abc")
    assert (last["stop_type"], len(whole["tokens"])) == ("limit", 20)


def test_a_reply_that_fills_the_context_says_so(tiny):
    reply = tiny.call("/completion", prompt=[97] * 500, ignore_eos=True)
    assert (reply["truncated"], reply["stop_type"], reply["tokens_predicted"]) == (True, "limit", 12)


def test_response_fields_select_from_the_reply(scripted):
    fields = ["content", "timings/predicted_n", "content/absent"]
    reply = scripted.call("/completion", prompt="\n", response_fields=fields)
    assert reply == {"content": "Hello world.", "timings/predicted_n": 4}


def test_a_request_overrides_a_flag_and_a_flag_the_file(start, tmp_path):
    in_file = {"general.sampling.top_k": 11, "general.sampling.temp": 0.5, "general.sampling.top_p": 0.5}
    path = write_gguf(tmp_path / "m.gguf", metadata=in_file)
    server = start("-m", path, "--temp", 0.25, "--top-p", 0.25, "-n", 3)
    reply = server.call("/completion", prompt="a", top_p=0.75, top_k=None, n_predict=-1, ignore_eos=True)
    settings = reply["generation_settings"]
    assert (settings["top_k"], settings["temperature"], settings["top_p"]) == (11, 0.25, 0.75)
    assert reply["tokens_predicted"] == 3


def test_settings_out_of_range_are_clamped(tiny):
    given = {
        "top_k": -5,
        "temperature": -3,
        "top_p": 7,
        "min_p": -1,
        "xtc_probability": 9,
        "xtc_threshold": 2,
    }
    settings = tiny.call("/completion", prompt="a", n_predict=1, **given)["generation_settings"]
    assert [settings[name] for name in given] == [0, 0, 1, 0, 1, 1]


def test_a_seed_repeats_a_reply_and_no_seed_does_not(tiny):
    def sample(**fields):
        return tiny.call("/completion", prompt="a", n_predict=30, ignore_eos=True, **fields)["content"]

    assert sample(seed=1) == sample(seed=1) != sample(seed=2)
    assert sample(seed=-1) != sample(seed=-1)


def test_tokenize_gives_ids_and_pieces(tiny):
    assert tiny.call("/tokenize", content="a<|im_end|>")["tokens"] == [97, END]
    assert tiny.call("/tokenize", content="<|im_end|>", parse_special=False)["tokens"] == list(b"<|im_end|>")
    assert tiny.call("/tokenize", content="aé", with_pieces=True)["tokens"] == [
        {"id": 97, "piece": "a"},
        {"id": 0xC3, "piece": [0xC3]},
        {"id": 0xA9, "piece": [0xA9]},
    ]


def test_any_text_survives_tokenize_and_detokenize(tiny):
    generator = random.Random(1)
    for _ in range(30):
        text = "".join(
            generator.choices(["a", " the", "\n", "\0", '"', "\\", "語", "🦀", "<|im_end|>"], k=20)
        )
        assert tiny.call("/detokenize", **tiny.call("/tokenize", content=text))["content"] == text
    assert tiny.call("/detokenize", tokens=[97, 0xFF])["content"] == "a\ufffd"


def test_props_describe_the_server(tiny, tiny_gguf):
    props = tiny.get("/props").json
    assert (props["model_alias"], props["model_path"], props["model_ftype"]) == (
        "tiny",
        str(tiny_gguf),
        "F32",
    )
    assert (props["chat_template"], props["eos_token"]) == (tiny_tokenizer.CHAT_TEMPLATE, "<|im_end|>")
    assert props["chat_template_caps"]["supports_tools"] is True
    assert props["default_generation_settings"]["n_ctx"] == 512
    assert props["total_slots"] == len(tiny.get("/slots").json)


def test_slots_show_counts_and_no_text(start, tiny_gguf):
    server = start("-m", tiny_gguf, "-np", 2)
    server.call("/completion", prompt="xyzzy", stop="plugh", n_predict=3, ignore_eos=True, id_slot=1)
    reply = server.get("/slots?fail_on_no_slot=1")
    unused, used = reply.json
    assert unused == {"id": 0, "n_ctx": 512, "speculative": False, "is_processing": False}
    assert (used["n_prompt_tokens"], used["params"]["n_predict"]) == (5, 3)
    assert "xyzzy" not in reply.text and "plugh" not in reply.text
    assert start("-m", tiny_gguf, "--no-slots").get("/slots").status == 501


def test_a_slot_says_whether_its_reply_has_a_line_break(start, tmp_path):
    server = start("-m", write_scripted(tmp_path / "m.gguf", chain("a", "b", "c\n", "d")), "-np", 1)
    for length, expected in [(3, True), (1, False)]:
        server.call("/completion", prompt="\na", n_predict=length)
        assert server.get("/slots").json[0]["next_token"] == [
            {"has_next_token": False, "has_new_line": expected, "n_remain": 0, "n_decoded": length}
        ]


@pytest.mark.parametrize("path", ["/", "/health", "/v1/health"])
def test_health_is_ok(tiny, path):
    assert tiny.get(path).json == {"status": "ok"}
    assert tiny.request("HEAD", path).status == 200
