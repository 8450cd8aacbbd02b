"""Choosing adapters for a request or for the server. Logprobs are compared by equality."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.adapters import TinyAdapter, write_gguf_adapter, write_peft
from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import Server, wait_for

PROMPT = random.Random(0).choices(range(256), k=100)
CHOICES = [{}, {0: 1}, {0: 0.5}, {1: 1}, {0: -1, 1: 2}]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters")
    return (
        write_gguf(folder / "m.gguf", TinyModel(context=131072), dtype="Q8_0"),
        write_peft(folder / "first", TinyAdapter()),
        write_gguf_adapter(
            folder / "second.gguf", TinyAdapter(rank=40, seed=1), "F16", {"adapter.lora.task_name": "sing"}
        ),
    )


@pytest.fixture(scope="module")
def flags(files):
    model, first, second = files
    return "-m", model, "--lora", first, "--lora-scaled", f"{second}:0.5"


@pytest.fixture(scope="module")
def adapted(flags):
    with Server(*flags, "-t", 1) as server:
        yield server


def listed(scales):
    return [{"id": number, "scale": scale} for number, scale in scales.items()]


def body(scales, **fields):
    chosen = {} if scales is None else {"lora": listed(scales)}
    return {"prompt": PROMPT, "n_predict": 12, "n_probs": 5, "seed": 1, "ignore_eos": True} | chosen | fields


def answer(server, scales=None, **fields):
    return server.call("/completion", **body(scales, **fields))["completion_probabilities"]


def test_a_request_without_adapters_gets_the_base_models_bits(start, files, adapted):
    base = answer(start("-m", files[0]))
    assert answer(adapted, {}) == answer(adapted, {0: 0}, cache_prompt=False) == base != answer(adapted)


def test_requests_with_different_adapters_share_steps_and_keep_their_answers(start, flags, adapted):
    alone = [answer(adapted, scales, cache_prompt=False) for scales in CHOICES]
    assert len({str(each) for each in alone}) == len(CHOICES)

    server = start(*flags, "-t", 2, "-ub", 37)
    others = [server.send("POST", "/completion", body(scales, n_predict=-1, n_probs=0)) for scales in CHOICES]
    wait_for(lambda: sum(slot["is_processing"] for slot in server.get("/slots").json) == len(CHOICES))
    with ThreadPoolExecutor(len(CHOICES)) as pool:
        assert list(pool.map(lambda scales: answer(server, scales), CHOICES)) == alone
        assert list(pool.map(lambda scales: answer(server, scales, cache_prompt=False), CHOICES)) == alone
    for connection in others:
        connection.close()


def test_a_prompt_is_cached_for_its_own_adapters_and_scales_only(start, flags):
    server = start(*flags)

    def cached(scales):
        return server.call("/completion", **body(scales))["timings"]["cache_n"]

    assert [cached(scales) for scales in CHOICES] == [0] * 5
    assert [cached(scales) for scales in [*CHOICES, {1: 2, 0: -1}, {0: 0, 1: 1}]] == [99] * 7


def test_the_servers_scales_are_listed_set_and_used_by_default(start, files, flags):
    server = start(*flags)
    assert server.get("/lora-adapters").json == [
        {"id": 0, "path": str(files[1]), "scale": 1, "task_name": "", "prompt_prefix": ""},
        {"id": 1, "path": str(files[2]), "scale": 0.5, "task_name": "sing", "prompt_prefix": ""},
    ]
    assert answer(server) == answer(server, {0: 1, 1: 0.5})
    assert server.post("/lora-adapters", listed({1: 2})).json == {"success": True}
    assert [adapter["scale"] for adapter in server.get("/lora-adapters").json] == [0, 2]
    assert answer(server) == answer(server, {1: 2})
    assert server.get("/props").json["default_generation_settings"]["params"]["lora"] == listed({1: 2})


def test_adapters_can_be_loaded_without_being_applied(start, flags, adapted):
    server = start(*flags, "--lora-init-without-apply")
    assert [adapter["scale"] for adapter in server.get("/lora-adapters").json] == [0, 0]
    assert answer(server) == answer(adapted, {})
    assert answer(server, {1: 1}) == answer(adapted, {1: 1})


def test_a_chat_chooses_its_adapters_too(adapted):
    def logprobs(**fields):
        chat = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 3, "logprobs": True, "seed": 1}
        return adapted.call("/v1/chat/completions", **chat, **fields)["choices"][0]["logprobs"]

    assert logprobs() == logprobs(lora=listed({0: 1, 1: 0.5})) != logprobs(lora=[])


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"id": 0, "scale": 1}, "an array"),
        ([{"id": 2, "scale": 1}], "at most 1"),
        ([{"id": -1, "scale": 1}], "at least 0"),
        ([{"id": 0}], "scale"),
        ([{"scale": 1}], "id"),
        ([{"id": 0, "scale": 1e39}], "-1000 to 1000"),
        ([{"id": 0, "scale": 1}, {"id": 0, "scale": 2}], "twice"),
    ],
)
def test_a_bad_choice_is_refused_and_changes_nothing(adapted, choice, cause):
    for reply in (adapted.post("/lora-adapters", choice), adapted.post("/completion", body({}, lora=choice))):
        assert reply.status == 400 and cause in reply.json["error"]["message"]
    assert [adapter["scale"] for adapter in adapted.get("/lora-adapters").json] == [1, 0.5]


def test_a_server_without_adapters_lists_none_and_refuses_one(tiny):
    assert tiny.get("/lora-adapters").json == []
    reply = tiny.post("/completion", body({0: 1}))
    assert reply.status == 400 and "--lora" in reply.json["error"]["message"]
