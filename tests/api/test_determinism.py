"""An answer depends on its request and seed alone. Logprobs are compared by equality."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import wait_for


@pytest.fixture(scope="module", params=["F32", "Q8_0"])
def model(request, tmp_path_factory):
    return write_gguf(
        tmp_path_factory.mktemp("model") / "m.gguf", TinyModel(context=131072), dtype=request.param
    )


def prompt(seed, length):
    return random.Random(seed).choices(range(256), k=length)


def body(tokens, **fields):
    return {"prompt": tokens, "n_predict": 24, "n_probs": 5, "seed": 1, "ignore_eos": True} | fields


def answer(server, tokens, **fields):
    return server.call("/completion", **body(tokens, **fields))["completion_probabilities"]


@pytest.mark.parametrize("temperature", [0, 1])
def test_an_answer_is_the_same_alone_and_in_a_crowd(start, model, temperature):
    server = start("-m", model)

    def ask(user):
        return answer(server, prompt(user, 20 + 23 * user), temperature=temperature, cache_prompt=False)

    def busy():
        return sum(slot["is_processing"] for slot in server.get("/slots").json)

    alone = list(map(ask, range(4)))
    assert alone[0] != alone[1]
    others = [server.send("POST", "/completion", body([user], n_predict=-1, n_probs=0)) for user in range(7)]
    wait_for(lambda: busy() == 7)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == alone
    assert busy() >= 7
    for connection in others:
        connection.close()


def test_an_answer_is_the_same_on_any_threads_and_batch_size(start, model):
    settings = [(), ("-t", 2), ("-t", 3, "-ub", 7), ("-b", 1)]
    first, *others = [answer(start("-m", model, *flags), prompt(0, 300)) for flags in settings]
    assert others == [first] * 3


def test_an_answer_is_the_same_cold_cached_and_half_cached(start, model):
    tokens = prompt(0, 300)
    server, other = start("-m", model), start("-m", model)
    answer(other, tokens[:150] + prompt(1, 40))
    replies = [each.call("/completion", **body(tokens)) for each in (server, server, other)]
    assert [reply["timings"]["cache_n"] for reply in replies] == [0, 299, 150]
    cold, cached, half_cached = [reply["completion_probabilities"] for reply in replies]
    assert cold == cached == half_cached


def test_clients_get_their_own_answers_through_evictions_and_cancels(start, model):
    shared = prompt(0, 70)
    prompts = [
        [shared + prompt(f"word {user}", 9) + prompt(turn, 60) for turn in range(3)] for user in range(8)
    ]
    reference = start("-m", model, "--no-cache-prompt")
    cold = [[answer(reference, tokens) for tokens in turns] for turns in prompts]
    server = start("-m", model, "-c", 512, "-np", 6)  # too small for all of them at once

    def client(user):
        generator = random.Random(user)
        for _ in range(25):
            turn = generator.randrange(3)
            if generator.random() < 0.3:
                connection = server.send(
                    "POST", "/completion", body(prompts[user][turn], n_predict=-1, stream=True)
                )
                connection.getresponse().read(generator.randrange(2000))
                connection.close()
            assert answer(server, prompts[user][turn]) == cold[user][turn]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
