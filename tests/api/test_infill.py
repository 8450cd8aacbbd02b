"""Filling in the middle, as editors ask for it."""

import pytest

from tests.support import tiny_tokenizer
from tests.support.checkpoints import TinyModel, chain, write_gguf, write_scripted
from tests.support.server import Server

MARKS = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|repo_name|>", "<|file_sep|>"]
PRE, SUF, MID, REPO, FILE = MARKS
FIRST_MARK = len(tiny_tokenizer.PIECES)
FIXED = {"seed": 1, "n_predict": 8, "ignore_eos": True}
# What llama.vim sends with every keystroke, and when it only warms the cache.
KEYSTROKE = {
    "id_slot": 0,
    "n_predict": 128,
    "stop": [],
    "top_k": 40,
    "top_p": 0.9,
    "samplers": ["top_k", "top_p", "infill"],
    "cache_prompt": True,
    "t_max_prompt_ms": 500,
    "t_max_predict_ms": 60_000,
}
WARMING = {"input_prefix": "", "input_suffix": "", "prompt": "", "n_predict": 0, "samplers": []}


def write_coder(path, marks=MARKS, **metadata):
    model = TinyModel(vocabulary=FIRST_MARK + len(marks))
    keys = {f"tokenizer.ggml.{key}": value for key, value in metadata.items()}
    return write_gguf(path, model, extra_pieces=[mark.encode() for mark in marks], metadata=keys)


@pytest.fixture(scope="module")
def coder(tmp_path_factory):
    """Its file declares no infill tokens, so they are found by their spellings."""
    with Server("-m", write_coder(tmp_path_factory.mktemp("coder") / "m.gguf"), "-t", 1) as server:
        yield server


@pytest.fixture
def writing(start, tmp_path):
    """Gives a server that fills in any middle with these pieces."""
    return lambda *pieces: start("-m", write_scripted(tmp_path / "m.gguf", chain(PRE, SUF, MID, *pieces)))


def test_the_prompt_has_other_files_then_prefix_and_suffix(coder):
    extra = [{"filename": "a.py", "text": "A", "time": [1, 2]}, {"text": "B"}]
    reply = coder.call("/infill", input_prefix="p", prompt="m", input_suffix="s", input_extra=extra, **FIXED)
    assert reply["prompt"] == f"{REPO}myproject\n{FILE}a.py\nA{FILE}tmp\nB{FILE}filename\n{PRE}pm{SUF}s{MID}"


def test_declared_tokens_and_the_suffix_first(start, tmp_path):
    ids = {f"fim_{role}_token_id": FIRST_MARK + i for i, role in enumerate(["pre", "suf", "mid"])}
    path = write_coder(tmp_path / "m.gguf", ["[P]", "[S]", "[M]"], add_bos_token=True, **ids)
    reply = start("-m", path, "--spm-infill").call(
        "/infill", input_prefix="p", prompt="m", input_suffix="s", input_extra=[{"text": "A"}], **FIXED
    )
    assert reply["prompt"] == "\n\n--- snippet ---\n\nA<|endoftext|>[S]s[P]pm[M]"


def test_a_suffix_on_completions_is_the_same_infill(coder):
    prefix, suffix = "def area(r):\n    return ", "\n\nprint(area(2))"
    native = coder.call("/infill", input_prefix=prefix, input_suffix=suffix, **FIXED)
    reply = coder.call("/v1/completions", prompt=prefix, suffix=suffix, **FIXED)
    assert reply["choices"][0]["text"] == native["content"] != ""
    usage = reply["usage"]
    assert (
        usage["prompt_tokens"]
        == usage["prompt_tokens_details"]["cached_tokens"] + 1
        == native["tokens_evaluated"]
    )


def test_spellings_of_marks_in_code_stay_text(coder):
    def length(text):
        extra = [{"filename": text, "text": text}]
        body = {"input_prefix": text, "prompt": text, "input_suffix": text, "input_extra": extra}
        return coder.call("/infill", **body, **FIXED)["tokens_evaluated"]

    assert length(MID) == length("x" * len(MID))


def test_a_keystroke_recomputes_only_what_follows_it_even_in_a_long_file(coder):
    extra = [{"filename": f"{n}.py", "text": f"value = {n}\n" * 30} for n in range(9)]
    assert coder.call("/infill", input_extra=extra, response_fields=[""], **WARMING) == {}
    text = "".join(f"x{n} = {n * n}\n" for n in range(300))
    timings = [
        coder.call("/infill", input_prefix=text[:end], input_suffix="\nxyz", input_extra=extra, **FIXED)[
            "timings"
        ]
        for end in range(2000, 2100)
    ]
    assert timings[0]["cache_n"] > 650 and 670 < timings[0]["prompt_n"] < 780
    # One new token, the suffix and two marks; but the cut moves once in 96 tokens.
    assert sorted(each["prompt_n"] for each in timings[1:])[:-2] == [7] * 97


def test_any_amount_of_text_leaves_room_for_a_reply(coder):
    prefix, suffix = "p" * 9000 + "LAST", "FIRST" + "s" * 9000
    reply = coder.call(
        "/infill", input_prefix=prefix, input_suffix=suffix, input_extra=[{"text": prefix}], **FIXED
    )
    assert f"LAST{SUF}FIRST" in reply["prompt"] and 1600 < reply["tokens_evaluated"] <= 2048 - 250


def test_a_repeat_of_the_suffix_is_trimmed_if_asked(writing):
    server = writing("per_su", "m(", "xs)", "\n", "more")
    body = {"input_prefix": "", "prompt": "total = su", "input_suffix": "m(xs)\n", "n_indent": 0} | KEYSTROKE
    reply = server.call("/infill", **body)
    assert reply["prompt"] == f"{PRE}total = su{SUF}m(xs)\n{MID}" and reply["content"] == "per_sum(xs)\nmore"
    assert server.call("/infill", trim_overlap=True, **body)["content"] == "per_su"
    assert (
        server.call("/infill", trim_overlap=True, **body | {"input_suffix": ")\n"})["content"]
        == reply["content"]
    )


@pytest.mark.parametrize(("n_indent", "content"), [(3, "a\n\t "), (2, "a\n\t b\n "), (1, "a\n\t b\n c")])
def test_a_line_with_less_indent_ends_the_reply(writing, n_indent, content):
    reply = writing("a\n", "\t", " b\n c").call(
        "/infill", input_prefix="", input_suffix="", n_indent=n_indent
    )
    assert reply["content"] == content
    assert reply["stop_type"] == ("eos" if n_indent == 1 else "limit")


def test_once_time_is_up_the_reply_ends_with_its_line(writing):
    server = writing("a", "b", "c\n", "d")
    body = {"input_prefix": "", "input_suffix": ""}
    assert server.call("/infill", t_max_predict_ms=1e-6, **body)["content"] == "abc\n"
    assert server.call("/infill", t_max_predict_ms=1e6, **body)["content"] == "abc\nd"


def test_the_mark_of_another_file_ends_the_reply(writing):
    reply = writing("a", FILE, "b").call("/infill", input_prefix="", input_suffix="")
    assert (reply["content"], reply["stop_type"]) == ("a", "eos")


@pytest.mark.parametrize(
    "fields", [{"input_suffix": None}, {"input_prefix": 1}, {"input_extra": ["a"]}, {"input_extra": [{}]}]
)
def test_a_bad_field_is_named(coder, fields):
    reply = coder.post("/infill", {"input_prefix": "", "input_suffix": ""} | fields)
    assert reply.status == 400 and next(iter(fields)) in reply.json["error"]["message"]


def test_a_model_without_the_tokens_says_so(tiny):
    reply = tiny.post("/infill", {"input_prefix": "", "input_suffix": ""})
    assert reply.status == 501 and "cannot infill" in reply.json["error"]["message"]
