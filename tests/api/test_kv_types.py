"""-ctk and -ctv. Logprobs are compared by equality."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import run_sluice

PREFIX = random.Random(0).choices(range(256), k=600)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("model") / "m.gguf", TinyModel(context=131072))


def answer(server, user=0, **fields):
    body = {
        "prompt": PREFIX + [user] * (1 + user),
        "n_predict": 40,
        "n_probs": 5,
        "seed": 1,
        "ignore_eos": True,
    }
    return server.call("/completion", **body | fields)["completion_probabilities"]


@pytest.mark.parametrize("keys, values", [("f16", "f16"), ("q8_0", "q8_0"), ("q8_0", "q4_0")])
def test_requests_with_a_common_prefix_get_the_answers_that_they_would_alone(start, model, keys, values):
    flags = ("-m", model, "-ctk", keys, "-ctv", values)
    single = start(*flags, "--no-cache-prompt")
    alone = [answer(single, user) for user in range(5)]
    server = start(*flags, "-t", 3, "-ub", 37)
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda user: answer(server, user), range(5))) == alone


def test_fewer_bits_take_less_memory_and_stray_further(start, model):
    servers = [
        start("-m", model, "-c", 131072, "-ctk", name, "-ctv", name) for name in ("f16", "q8_0", "q4_0")
    ]
    sizes = [int(re.search(r"up to (\d+) MiB of KV", server.log)[1]) for server in servers]
    assert [16 * size / sizes[0] for size in sizes] == pytest.approx([16, 8.5, 4.5], abs=0.3)
    exact, *rounded = [[top["logprob"] for top in answer(server)[0]["top_logprobs"]] for server in servers]
    eight, four = [max(abs(a - b) for a, b in zip(exact, tops, strict=True)) for tops in rounded]
    assert 0 < eight < four and eight < 0.05


@pytest.mark.parametrize("name, nearest", [("BF16", "f16"), ("q5_1", "q8_0"), ("iq4_nl", "q4_0")])
def test_another_of_llama_servers_types_takes_the_nearest_with_one_line(start, model, name, nearest):
    server = start("-m", model, "-ctk", "q8_0", env={"LLAMA_ARG_CACHE_TYPE_V": name})
    assert server.log.count("nearest") == 1
    assert f"values in {nearest}, the nearest type to {name.lower()}" in server.log
    assert f"(q8_0 keys, {nearest} values)" in server.log


def test_an_unknown_type_is_refused_by_name(model):
    result = run_sluice("-m", model, "-ctk", "q3_k")
    assert result.returncode != 0 and "-ctk: expected f16, q8_0 or q4_0, found 'q3_k'" in result.stderr
