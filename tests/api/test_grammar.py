"""GBNF through the server. The tiny model writes noise, so any order in a reply is the grammar's doing."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checkpoints import chain, write_scripted
from tests.support.server import Server, run_sluice
from tests.support.tiny_tokenizer import START, token_id

LIST = 'root ::= item ("," item){2,4} "."\nitem ::= [a-z]{1,3} | [語-誠] | "(" [0-9] ")"'
ITEM = r"([a-z]{1,3}|[語-誠]|\([0-9]\))"
HELLO = [{"role": "user", "content": "hi"}]


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    script = {**chain("1", "Sure: ", "<f", "n>", "oops"), **chain("2", "Now ", START, "wrong")}
    path = write_scripted(tmp_path_factory.mktemp("caller") / "caller.gguf", script)
    with Server("-m", path, "-t", 1) as server:
        yield server


@pytest.mark.parametrize("seed", range(5))
def test_a_reply_matches_the_grammar_on_every_route(tiny, seed):
    ask = {"grammar": LIST, "seed": seed, "temperature": 1.5, "max_tokens": 100}
    native = tiny.call("/completion", prompt="a", **ask)
    chat = tiny.call("/v1/chat/completions", messages=HELLO, **ask)["choices"][0]
    choices = tiny.call("/v1/completions", prompt="a", n=2, **ask)["choices"]
    for text in [native["content"], chat["message"]["content"], *(choice["text"] for choice in choices)]:
        assert re.fullmatch(rf"{ITEM}(,{ITEM}){{2,4}}\.", text)
    assert (native["stop_type"], chat["finish_reason"]) == ("eos", "stop")


def test_a_constrained_reply_is_the_same_under_load(tiny):
    def reply(seed):
        return tiny.call("/completion", prompt="a", grammar=LIST, seed=seed)["content"]

    alone = [reply(seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(reply, range(6))) == alone
    assert len(set(alone)) > 1


def test_a_finished_grammar_ends_the_reply_even_if_eos_is_ignored(tiny):
    assert tiny.call("/completion", prompt="a", grammar='root ::= "ok"', ignore_eos=True)["content"] == "ok"


@pytest.mark.parametrize(
    "trigger",
    [{"type": 1, "value": "<fn>"}, {"type": 2, "value": r"<\w+>"}, {"type": 3, "value": ".*: (<fn>)"}],
)
def test_a_lazy_grammar_holds_from_its_trigger(caller, trigger):
    ask = {"prompt": "1", "grammar": 'root ::= "<fn>42"', "grammar_triggers": [trigger]}
    assert caller.call("/completion", grammar_lazy=True, **ask)["content"] == "Sure: <fn>42"
    assert caller.call("/completion", **ask)["content"] == "<fn>42"


@pytest.mark.parametrize("trigger", [{"type": 0, "token": token_id(START)}, {"type": 1, "value": START}])
@pytest.mark.parametrize("terminal", [START, f'"{START}"'])
def test_a_control_token_can_be_a_trigger(caller, trigger, terminal):
    ask = {"grammar": f'root ::= {terminal} "7"', "grammar_lazy": True, "grammar_triggers": [trigger]}
    assert caller.call("/completion", prompt="2", **ask)["content"] == f"Now {START}7"


def test_preserved_tokens_print(caller):
    assert caller.call("/completion", prompt="2")["content"] == "Now wrong"
    assert caller.call("/completion", prompt="2", preserved_tokens=[START])["content"] == f"Now {START}wrong"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"grammar": 'root ::= "a"\nb ::= c'}, 'line 2: there is no rule named "c"'),
        ({"grammar": 7}, "grammar"),
        ({"grammar": "root ::= " + "(" * 100_000}, "nest more than 1000 deep"),
        ({"grammar": "root ::= " + ".? " * 100_000}, "too complex"),
        ({"grammar_lazy": True}, "grammar_triggers"),
        (
            {"grammar_lazy": True, "grammar_triggers": [{"type": 2, "value": "("}]},
            "grammar_triggers[0].value",
        ),
        ({"grammar_lazy": True, "grammar_triggers": [{"type": 1, "value": ""}]}, "grammar_triggers[0].value"),
    ],
)
def test_a_bad_grammar_is_refused_with_its_cause(tiny, fields, words):
    reply = tiny.post("/completion", {"prompt": "a", **fields})
    assert reply.status == 400
    assert words in reply.json["error"]["message"]


def test_a_grammar_that_grows_too_costly_fails_only_its_own_request(tiny):
    plain = {"prompt": "a", "seed": 1, "n_predict": 200, "ignore_eos": True}
    costly = {**plain, "grammar": 'root ::= x x x x x x x x "."\nx ::= x x x | x x | [a-z]', "n_predict": 400}
    costly["logit_bias"] = [[".", False]]
    alone = tiny.call("/completion", **plain)["content"]
    with ThreadPoolExecutor(2) as pool:
        failed = pool.submit(tiny.post, "/completion", costly)
        while not failed.done():
            assert tiny.call("/completion", **plain)["content"] == alone
    assert "too complex" in failed.result().json["error"]["message"]


def test_flags_give_a_default_that_a_request_overrides(start, tiny_gguf, tmp_path):
    path = tmp_path / "answer.gbnf"
    path.write_bytes(b'\xef\xbb\xbf# an answer\r\nroot ::= word\r\n\r\nword ::= "yes"\r\n')
    for flags in (["--grammar-file", path], ["--grammar", 'root ::= "yes"']):
        server = start("-m", tiny_gguf, *flags)
        ask = {"prompt": "a", "seed": 1, "n_predict": 8}
        assert server.call("/completion", **ask)["content"] == "yes"
        assert server.call("/completion", grammar='root ::= "no"', **ask)["content"] == "no"
        assert server.call("/completion", grammar="", **ask)["content"] != "yes"


def test_a_bad_default_grammar_stops_the_start(tiny_gguf):
    result = run_sluice("-m", tiny_gguf, "--port", 0, "--grammar", "root ::= (")
    assert result.returncode != 0
    assert "line 1: a ( is never closed" in result.stderr


def test_banning_all_that_the_grammar_allows_is_the_requests_fault(tiny):
    body = {"prompt": "a", "grammar": 'root ::= "7"', "logit_bias": [["7", False]]}
    assert tiny.post("/completion", body).status == 400
