"""Nobody waits for work that is unwanted or is someone else's. Judged by counts of work, from /slots."""

import contextlib
import itertools
import random
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import read_events, wait_for

CONTEXT = 131072  # filling it takes this model a minute or more
ENDLESS = {"prompt": "a", "ignore_eos": True, "id_slot": 0}
LONG_PROMPT = random.Random(1).choices(range(256), k=100_000)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("long") / "m.gguf", TinyModel(context=CONTEXT))


@pytest.fixture
def server(start, model):
    return start("-m", model, "-c", CONTEXT, "-np", 2, "--sse-ping-interval", 0.05)


def slot_when(server, condition, index=0):
    def matching():
        slot = server.get("/slots").json[index]
        return slot if "id_task" in slot and condition(slot) else None

    return wait_for(matching)


def is_idle(slot):
    return not slot["is_processing"]


def processed(slot):
    return slot["n_prompt_tokens_processed"]


def decoded(slot):
    return slot["next_token"][0]["n_decoded"]


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_stops_decoding(server, stream):
    connection = server.send("POST", "/completion", ENDLESS | {"stream": stream})
    slot_when(server, decoded)
    connection.close()
    assert decoded(slot_when(server, is_idle)) < CONTEXT / 2


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_stops_a_prefill_and_a_retry_reuses_it(server, stream):
    connection = server.send("POST", "/completion", {"prompt": LONG_PROMPT, "stream": stream, "id_slot": 0})
    slot_when(server, processed)
    connection.close()
    done = processed(slot_when(server, is_idle))
    assert 0 < done < len(LONG_PROMPT) / 2
    retry = server.call("/completion", prompt=LONG_PROMPT[: done + 10], n_predict=1)
    assert retry["timings"]["cache_n"] >= done


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_abandoned_in_the_queue_never_runs(server, stream):
    running = server.send("POST", "/completion", ENDLESS)
    slot_when(server, decoded)
    queued = server.send("POST", "/completion", ENDLESS | {"prompt": "queued", "stream": stream})
    if stream:
        queued.getresponse()
    # Closing only our own side lets us see the server close its side, once it has dropped the request.
    queued.sock.shutdown(socket.SHUT_WR)
    while queued.sock.recv(4096):
        pass
    running.close()
    assert server.call("/completion", prompt="queued", n_predict=1, id_slot=0)["timings"]["cache_n"] == 0


def test_a_reply_goes_on_while_a_long_prompt_is_read(server):
    talker = server.send("POST", "/completion", ENDLESS)
    slot_when(server, decoded)
    reader = server.send("POST", "/completion", {"prompt": LONG_PROMPT, "id_slot": 1})
    slot_when(server, processed, index=1)
    before = server.get("/slots").json
    assert server.get("/health").status == 200
    slot_when(server, lambda slot: processed(slot) > processed(before[1]) + 4096, index=1)
    after = server.get("/slots").json
    talker.close()
    reader.close()
    assert processed(after[1]) < len(LONG_PROMPT)
    steps = (processed(after[1]) - processed(before[1])) // 256  # at the least
    assert decoded(after[0]) - decoded(before[0]) >= steps


def test_a_silent_stream_gets_headers_at_once_and_heartbeats(server):
    running = server.send("POST", "/completion", ENDLESS)
    slot_when(server, decoded)
    waiting = {"messages": [{"role": "user", "content": "hi"}], "stream": True} | ENDLESS
    chat = server.send("POST", "/v1/chat/completions", waiting)
    _, *heartbeats = itertools.islice(read_events(chat.getresponse()), 3)
    assert [beat["choices"][0]["delta"] for beat in heartbeats] == [{}, {}]
    native = server.send("POST", "/completion", waiting)
    assert native.getresponse().read(6) == b":\n\n:\n\n"
    for connection in (chat, native, running):
        connection.close()


def test_a_burst_of_open_streams_does_not_keep_anyone_out(server):
    clients = 200
    together = threading.Barrier(clients)

    def open_stream(_):
        together.wait()
        connection = server.send("POST", "/completion", ENDLESS | {"stream": True})
        return connection, connection.getresponse()

    with ThreadPoolExecutor(clients) as pool:
        streams = list(pool.map(open_stream, range(clients)))
    assert {response.status for _, response in streams} == {200}
    assert server.call("/completion", prompt="a", n_predict=1, id_slot=1)["tokens_predicted"] == 1
    for connection, _ in streams:
        connection.close()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_streams_with_an_error_and_exits_cleanly(server, stop):
    half_sent = server.send("POST", "/completion", b"{", {"Content-Length": "100"})
    with (
        contextlib.closing(half_sent),
        contextlib.closing(
            server.send(
                "POST", "/v1/completions", ENDLESS | {"stream": True, "max_tokens": -1, "prompt": LONG_PROMPT}
            )
        ) as streaming,
    ):
        response = streaming.getresponse()
        server.process.send_signal(stop)
        assert list(read_events(response))[-1]["error"]["type"] == "server_error"
        assert server.process.wait(timeout=20) == 0


def test_each_turn_of_a_growing_chat_reuses_the_one_before(server):
    messages, earlier = [], 0
    for length in (2_000, 7_000, 11_000):
        messages.append({"role": "user", "content": "".join(random.Random(length).choices("xyz", k=length))})
        usage = server.call("/v1/chat/completions", messages=messages, max_tokens=1)["usage"]
        assert earlier <= usage["prompt_tokens_details"]["cached_tokens"] < earlier + 10
        earlier = usage["prompt_tokens"]
        messages.append({"role": "assistant", "content": "Noted."})
    assert earlier > 20_000


def test_a_template_that_never_ends_is_refused_while_a_stream_goes_on(start, model):
    loops = "{% for i in range(99999) %}" * 3 + "{% endfor %}" * 3
    template = "{% if messages[0].content == 'spin' %}" + loops + "{% endif %}{{ messages[0].content }}"
    server = start("-m", model, "-c", CONTEXT, "--chat-template", template)
    with ThreadPoolExecutor(1) as pool:
        refused = pool.submit(
            server.post, "/apply-template", {"messages": [{"role": "user", "content": "spin"}]}
        )
        answers = 0
        while not refused.done():
            answers += server.call("/completion", prompt="a", n_predict=1)["tokens_predicted"]
    assert refused.result().status == 400 and answers > 1
